#include "families/whisper/tools/silence_building.h"

#include <algorithm>

#include "families/whisper/window_features.h"

namespace harken {

void build_silence_cache(Engine& engine, std::span<const std::vector<float>> clips,
                         const std::filesystem::path& file, Call& call) {
  constexpr int kMarginFrames = 10;  // the convolutions smear speech a little way into the padding
  constexpr float kBlockSilence = -0.6F;  // the mel value that block encoders are trained with
  std::vector<PaddedWindow> windows;
  if (whisper_bundle(engine).architecture().encoder_blocks) {
    windows.push_back({window_features(engine, clips.front(), {}), 0});
    std::ranges::fill(windows.back().mel.values, kBlockSilence);
  } else {
    for (const std::vector<float>& clip : clips) {
      const int audible = static_cast<int>(clip.size()) / (2 * LogMel::kHop);
      windows.push_back({window_features(engine, clip, {}), audible + kMarginFrames});
    }
  }
  dynamic_cast<WhisperBackend&>(engine.backend()).write_silence_cache(windows, file, call.yield);
}

}  // namespace harken
