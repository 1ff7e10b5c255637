#include "families/whisper/window_features.h"

#include <algorithm>
#include <utility>

namespace harken {

int encoded_padding(const WhisperBundle& bundle) {
  // A sample follows the audio, so it can take over sooner than the cache's constant mean.
  constexpr int kBeforeCache = 50;
  constexpr int kBeforeSample = 25;
  return bundle.padding() == PaddingKind::sample ? kBeforeSample : kBeforeCache;
}

WindowShape window_shape(Engine& engine, size_t samples, bool shortened, int padding) {
  constexpr int kSamplesPerFrame = 2 * LogMel::kHop;
  if (!shortened) return {};
  const SamplePlan& plan = whisper_bundle(engine).sample_plan();
  const std::vector<int>& lengths = engine.backend().capabilities().encoder_lengths;
  const int audible = static_cast<int>((samples + kSamplesPerFrame - 1) / kSamplesPerFrame);
  // One more frame adds at most one row, so this meets every length on the way.
  for (int frames = std::max(audible + padding, kLeastFrames);; ++frames) {
    const int rows = frames + plan.size_after(frames);
    if (rows >= kWindowFrames) return {};
    if (std::ranges::binary_search(lengths, rows)) return {frames, plan.sample_after(frames)};
  }
}

MelWindow window_features(Engine& engine, std::span<const float> samples, WindowShape shape) {
  const Stage stage(engine.profiler(), "mel");
  std::vector<float> energies;
  whisper_bundle(engine).log_mel().extend(samples, 0, energies);
  return features_of_energies(engine, energies, std::move(shape));
}

MelWindow features_of_energies(Engine& engine, std::span<const float> energies, WindowShape shape) {
  const int rows = shape.rows();
  engine.profiler().count("silence_frames", kWindowFrames - rows);
  // All padding has the same features, so the sample's simply follow the frames'. The convolutions
  // read one frame beyond the last, unless that is the window's last, as a sample's is.
  const int mel_frames = 2 * (shape.sample.size() > 0 ? rows : std::min(rows + 1, kWindowFrames));
  return {shape.frames, mel_frames,
          whisper_bundle(engine).log_mel().normalise(energies, mel_frames),
          std::move(shape.sample)};
}

}  // namespace harken
