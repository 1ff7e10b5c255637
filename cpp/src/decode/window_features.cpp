#include "decode/window_features.h"

#include <algorithm>

namespace harken {

int audible_frames(size_t samples) {
  constexpr int kSamplesPerFrame = 2 * LogMel::kHop;
  return static_cast<int>((samples + kSamplesPerFrame - 1) / kSamplesPerFrame);
}

int encoder_frames(Engine& engine, size_t samples, bool silence_cache, int padding) {
  constexpr int kMinEncodedFrames = 150;
  const int wanted =
      std::clamp(audible_frames(samples) + padding, kMinEncodedFrames, kWindowFrames);
  return *std::ranges::lower_bound(engine.backend().capabilities().encoder_lengths,
                                   silence_cache ? wanted : kWindowFrames);
}

MelWindow window_features(Engine& engine, std::span<const float> samples, bool silence_cache,
                          int padding) {
  const Stage stage(engine.profiler(), "mel");
  std::vector<float> energies;
  engine.bundle().log_mel().extend(samples, 0, energies);
  return window_features(engine, energies, samples.size(), silence_cache, padding);
}

MelWindow window_features(Engine& engine, std::span<const float> energies, size_t samples,
                          bool silence_cache, int padding) {
  const LogMel& log_mel = engine.bundle().log_mel();
  const int frames = encoder_frames(engine, samples, silence_cache, padding);
  engine.profiler().count("silence_frames", kWindowFrames - frames);
  // The convolutions read one frame beyond the last, if the window has it.
  const int mel_frames = 2 * std::min(frames + 1, kWindowFrames);
  return {frames, mel_frames, log_mel.normalise(energies, mel_frames)};
}

}  // namespace harken
