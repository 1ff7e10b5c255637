#include "engine/fair_share.h"

#include <algorithm>

namespace harken {
namespace {

// Beside busy streams, a long file has a quarter of the time.
constexpr std::array<double, kPriorities> kWeights{12, 8, 6, 4};
constexpr double kHeadStartSeconds = 1;
// Switching more often would evict the weights and keys from the CPU's caches.
constexpr double kLeadSeconds = 0.05;

}  // namespace

void FairShare::activate(Priority priority) {
  if (active_[priority]) return;
  double& time = times_[priority];
  if (const std::optional<Priority> least = next(std::nullopt)) {
    const bool outranks_all = std::ranges::find(active_, true) - active_.begin() > priority;
    const double head_start = outranks_all ? kHeadStartSeconds : 0;
    time = std::clamp(time, times_[*least] - head_start / kWeights[priority],
                      times_[*least] + 2 * kLeadSeconds / kWeights[priority]);
  } else {
    // Nobody is waiting, so nothing is owed, and the others have their head starts.
    times_.fill(-kHeadStartSeconds);
    time = 0;
  }
  active_[priority] = true;
}

void FairShare::charge(Priority priority, double seconds) {
  times_[priority] += seconds / kWeights[priority];
}

std::optional<Priority> FairShare::next(std::optional<Priority> running) const {
  const auto time = [&](int priority) {
    return times_[priority] - (priority == running ? kLeadSeconds / kWeights[priority] : 0);
  };
  std::optional<Priority> least;
  for (int priority = 0; priority < kPriorities; ++priority) {
    if (active_[priority] && (!least || time(priority) < time(*least))) least = Priority(priority);
  }
  return least;
}

}  // namespace harken
