#include "speakers/comparison.h"

#include <algorithm>
#include <cmath>

namespace harken {
namespace {

// How far the threshold follows a recording's likeness.
constexpr float kAdaptation = 0.7F;
// What it takes from the sameness if the segmentation network always hears two people. That it
// hears one tells nothing, since it often does so for two.
constexpr float kIfAlwaysTwo = 0.6F;
constexpr float kSecondsToBeHalfSure = 2;
// A brief excerpt is less like every other, even the same person's. This is the sameness that a
// voice would lose if its excerpts were all but empty.
constexpr float kLostIfBrief = 0.6F;

float likeness_in(std::span<const VoiceSample> samples, float usual) {
  constexpr float kUsualPairs = 5;  // the weight of the usual value
  float sum = kUsualPairs * usual;
  float pairs = kUsualPairs;
  for (size_t i = 1; i < samples.size(); ++i) {
    const VoiceSample& before = samples[i - 1];
    // Only within a phrase is the speaker the same. Briefer samples share much of their audio.
    const bool is_one_phrase = samples[i].time.start <= before.time.end;
    if (!is_one_phrase || std::min(before.evidence, samples[i].evidence) < 1) continue;
    sum += dot_product(before.embedding, samples[i].embedding);
    ++pairs;
  }
  return sum / pairs;
}

}  // namespace

VoiceComparison::VoiceComparison(std::span<const VoiceSample> samples, const VoiceScale& scale) {
  const float likeness = likeness_in(samples, scale.usual_likeness);
  threshold_ = scale.same_speaker + kAdaptation * (likeness - scale.usual_likeness);
  margin_ = scale.usual_likeness - scale.same_speaker;
}

float VoiceComparison::sameness(const Voice& a, const Voice& b, Encounters encounters) const {
  const auto [as_one, as_two] = encounters;
  const float lost = kLostIfBrief * margin_ * (2 - a.fullness() - b.fullness());
  return (mean_similarity(a, b) + lost - threshold_) / margin_ -
         kIfAlwaysTwo * as_two / (as_one + as_two + kSecondsToBeHalfSure);
}

float VoiceComparison::fit(const VoiceSample& sample, const Voice& voice) const {
  const auto seconds = static_cast<float>(sample.time.end - sample.time.start);
  return std::sqrt(seconds * sample.evidence) * cosine_similarity(sample, voice) / margin_;
}

}  // namespace harken
