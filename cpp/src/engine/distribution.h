#pragma once

#include <limits>
#include <span>
#include <vector>

namespace harken {

constexpr float kForbidden = -std::numeric_limits<float>::infinity();

// Logits from which the forbidden tokens have been taken out.
struct Distribution {
  std::span<const float> logits;  // minus infinity where forbidden
  int best = 0;
  float normaliser = 0;

  float logprob(int token) const { return logits[token] - normaliser; }
};

// The distribution over all of `logits`.
Distribution distribution_of(std::span<const float> logits);

// The `count` most probable tokens, or all that are allowed if those are fewer.
std::vector<int> top_tokens(std::span<const float> logits, size_t count);

}  // namespace harken
