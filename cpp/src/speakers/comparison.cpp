#include "speakers/comparison.h"

#include <cmath>

namespace harken {
namespace {

// The figures in this folder were tuned together, on conversations assembled from LibriSpeech's
// training and development speakers.

// The seconds of evidence that make one independent sample, since the excerpts overlap.
constexpr float kIndependentSeconds = 1.25F;
// An embedding's values are correlated, so they tell no more than this many independent ones.
constexpr float kDimensions = 32;
// The segmentation network takes two people for one in a quarter of their encounters, but seldom
// one for two. These are the log-odds if it always says the same.
constexpr float kOddsIfAlwaysOne = 3;
constexpr float kOddsIfAlwaysTwo = -18;
constexpr float kSecondsToBeHalfSure = 2;

}  // namespace

void NoiseMeter::add(const VoiceSample& earlier, const VoiceSample& later) {
  constexpr double kLongestGap = 1.4;
  constexpr double kLeastFullness = 0.9;
  const auto is_full = [](const VoiceSample& sample) {
    return sample.evidence >= kLeastFullness * (sample.time.end - sample.time.start);
  };
  if (later.time.start - earlier.time.end > kLongestGap || !is_full(earlier) || !is_full(later)) {
    return;
  }
  sum_ += 1 - dot_product(earlier.embedding, later.embedding);
  ++count_;
}

float NoiseMeter::noise(const VoiceScale& scale) const {
  constexpr double kWeightOfUsual = 15;  // in pairs of samples
  return static_cast<float>((sum_ + kWeightOfUsual * scale.usual_noise) /
                            (count_ + kWeightOfUsual));
}

// Under either hypothesis, the difference of the means is Gaussian. Only its variance differs.
float VoiceComparison::odds_of_same(const Voice& a, const Voice& b, Encounters encounters) const {
  const float sampling = kIndependentSeconds * (1 / a.evidence() + 1 / b.evidence());
  const float if_same = sampling + scale.drift;
  const float if_different = if_same + scale.separation;
  const float distance = squared_distance(a, b) / noise;
  const float from_embeddings =
      kDimensions / 2 *
      (std::log(if_different / if_same) - distance * (1 / if_same - 1 / if_different));
  const float from_segmentation =
      (kOddsIfAlwaysOne * encounters.as_one + kOddsIfAlwaysTwo * encounters.as_two) /
      (encounters.as_one + encounters.as_two + kSecondsToBeHalfSure);
  return from_embeddings + from_segmentation;
}

float VoiceComparison::fit(const VoiceSample& sample, const Voice& voice) const {
  const auto seconds = static_cast<float>(sample.time.end - sample.time.start);
  return std::sqrt(seconds * sample.evidence) * cosine_similarity(sample, voice) / noise;
}

}  // namespace harken
