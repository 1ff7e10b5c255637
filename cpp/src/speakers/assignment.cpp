#include "speakers/assignment.h"

#include <algorithm>
#include <cmath>

#include "speakers/best_path.h"

namespace harken {
namespace {

constexpr float kCostInSpeech = 0.15F;
constexpr float kCostAtPause = 0.08F;
constexpr float kCostAtHeardChange = -0.12F;
constexpr double kFullPauseSeconds = 0.4;
constexpr size_t kSamplesPerYield = 256;

}  // namespace

std::vector<float> change_costs(std::span<const VoiceSample> samples,
                                std::span<const Encounters> relations) {
  std::vector<float> costs(samples.size());
  for (size_t i = 1; i < samples.size(); ++i) {
    const double pause = samples[i].time.start - samples[i - 1].time.end;
    const auto fullness = static_cast<float>(std::clamp(pause / kFullPauseSeconds, 0.0, 1.0));
    const float by_pause = std::lerp(kCostInSpeech, kCostAtPause, fullness);
    const auto [as_one, as_two] = relations[i];
    costs[i] = std::lerp(by_pause, kCostAtHeardChange, as_two / std::max(as_one + as_two, 1.0F));
  }
  return costs;
}

std::vector<int> assign_to_voices(std::span<const VoiceSample> samples,
                                  std::span<const Voice> voices, std::span<const float> costs,
                                  const VoiceComparison& comparison,
                                  const std::function<void()>& yield) {
  return best_path(costs, static_cast<int>(voices.size()), [&](size_t i, int voice) {
    if (voice == 0 && i % kSamplesPerYield == 0) yield();
    return comparison.fit(samples[i], voices[voice]);
  });
}

}  // namespace harken
