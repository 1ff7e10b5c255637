#include "speakers/best_path.h"

#include <algorithm>
#include <array>

namespace harken {
namespace {

// The best state and the second best.
std::array<int, 2> leaders_of(const std::vector<double>& totals) {
  std::array<int, 2> best{0, 1};
  if (totals[1] > totals[0]) best = {1, 0};
  for (int state = 2; state < std::ssize(totals); ++state) {
    if (totals[state] > totals[best[0]]) {
      best = {state, best[0]};
    } else if (totals[state] > totals[best[1]]) {
      best[1] = state;
    }
  }
  return best;
}

int best_other(const std::array<int, 2>& leaders, int state) {
  return leaders[leaders[0] == state ? 1 : 0];
}

}  // namespace

// All changes at a step cost the same, so a path either stays or comes from the best other state,
// and one bit for each step and state is enough to trace it back.
std::vector<int> best_path(std::span<const float> change_costs, int states,
                           const std::function<float(size_t, int)>& score) {
  const size_t steps = change_costs.size();
  std::vector<int> path(steps);
  if (states < 2) return path;
  std::vector<double> totals(states);
  std::vector<double> next(states);
  std::vector<std::array<int, 2>> leaders(steps);
  std::vector<bool> changed(steps * states);
  for (size_t step = 0; step < steps; ++step) {
    leaders[step] = leaders_of(totals);
    for (int state = 0; state < states; ++state) {
      const double after_change =
          totals[best_other(leaders[step], state)] - (step > 0 ? change_costs[step] : 0);
      changed[step * states + state] = after_change > totals[state];
      next[state] = std::max(totals[state], after_change) + score(step, state);
    }
    totals.swap(next);
  }

  int state = leaders_of(totals)[0];
  for (size_t step = steps; step-- > 0;) {
    path[step] = state;
    if (changed[step * states + state]) state = best_other(leaders[step], state);
  }
  return path;
}

}  // namespace harken
