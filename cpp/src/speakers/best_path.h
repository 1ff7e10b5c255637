#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

namespace harken {

// Viterbi's algorithm: a state for each step, for the highest sum of `score(step, state)`, less
// `change_costs[step]` wherever the state differs from the one before. A cost may be negative.
std::vector<int> best_path(std::span<const float> change_costs, int states,
                           const std::function<float(size_t, int)>& score);

}  // namespace harken
