#include "engine/step_costs.h"

#include <algorithm>
#include <cmath>

namespace harken {
namespace {

size_t bin_of(float confidence, size_t bins) {
  return std::min(static_cast<size_t>(confidence * static_cast<float>(bins)), bins - 1);
}

}  // namespace

// Each part takes its share of the blame for an error. Errors are clipped, since a step that was
// interrupted says little.
void StepCosts::observe(int sequences, int drafted, double measured) {
  constexpr double kRate = 0.3;
  constexpr double kMaxError = 0.3;
  if (weights == 0) {
    *this = {0.75, 0.25, 0.1};  // typical shares
    const double scale = std::max(measured, 1e-6) / seconds(sequences, drafted);
    *this = {weights * scale, sequence * scale, row * scale};
    return;
  }
  const double expected = seconds(sequences, drafted);
  const double step =
      kRate * std::clamp(std::log(measured / expected), -kMaxError, kMaxError) / expected;
  weights *= std::exp(step * weights);
  sequence *= std::exp(step * sequence * sequences);
  row *= std::exp(step * row * drafted);
}

float DrafterStatistics::acceptance(float confidence) const {
  constexpr float kTrust = 4;  // tokens' worth of belief in the drafter's own figure
  const Bin& bin = bins_[bin_of(confidence, bins_.size())];
  return std::min(0.99F, confidence * (bin.accepted + kTrust) / (bin.expected + kTrust));
}

void DrafterStatistics::observe_token(float confidence, bool accepted) {
  Bin& bin = bins_[bin_of(confidence, bins_.size())];
  bin.expected += confidence;
  bin.accepted += accepted ? 1 : 0;
}

// Evidence fades, so that a drafter which was held back is tried again.
void DrafterStatistics::observe_draft(int drafted, int accepted) {
  constexpr float kFading = 0.01F;
  mean_drafted += 5 * kFading * (drafted - mean_drafted);
  mean_accepted += 5 * kFading * (accepted - mean_accepted);
  for (Bin& bin : bins_) bin = {bin.expected * (1 - kFading), bin.accepted * (1 - kFading)};
}

}  // namespace harken
