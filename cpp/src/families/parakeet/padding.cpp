#include "families/parakeet/padding.h"

#include <algorithm>
#include <random>

#include "audio/sample_rate.h"
#include "audio/voice_activity.h"
#include "families/parakeet/features.h"

namespace harken {

Padding fitted(Padding padding, size_t samples) {
  constexpr int64_t kMostSamples = TransducerShape::kMaxMelFrames * ParakeetFeatures::kHop;
  const double room = std::max(0.0, to_seconds(kMostSamples - static_cast<int64_t>(samples)));
  padding.lead = std::min(padding.lead, room / 2);
  padding.tail = std::min(padding.tail, room / 2);
  return padding;
}

std::vector<float> padded(std::span<const float> samples, const Padding& padding) {
  const size_t lead = to_samples(padding.lead);
  std::vector<float> result(lead + samples.size() + to_samples(padding.tail));
  const std::span<float> middle(result.data() + lead, samples.size());
  std::ranges::copy(samples, middle.begin());

  // 50 ms, so that the cut makes no click, but never much of a brief word.
  const size_t fade = std::min<size_t>(kSampleRate / 20, samples.size() / 4);
  for (size_t i = 0; i < fade; ++i) {
    const float ramp = static_cast<float>(i) / static_cast<float>(fade);
    if (padding.lead > 0) middle[i] *= ramp * ramp;
    if (padding.tail > 0) middle[middle.size() - 1 - i] *= ramp * ramp;
  }

  // The generator is the same on every platform, which a standard distribution is not.
  std::minstd_rand random;
  const float level = padding.hiss * peak_of(samples);
  const auto hiss = [&] { return level * (static_cast<float>(random()) * 0x1p-30F - 1); };
  std::generate(result.begin(), result.begin() + lead, hiss);
  std::generate(result.begin() + lead + samples.size(), result.end(), hiss);
  return result;
}

}  // namespace harken
