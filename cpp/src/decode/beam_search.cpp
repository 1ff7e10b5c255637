#include "decode/beam_search.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace harken {
namespace {

struct Candidate {
  double score;
  size_t beam;
  int token;
};

}  // namespace

void BeamSearch::choose(std::span<const Distribution> next) {
  const size_t width = settings_.width;
  const size_t enough = std::max(1L, std::lround(settings_.width * settings_.patience));
  std::vector<Candidate> candidates;
  for (size_t beam = 0; beam < live_.size(); ++beam) {
    // One more than the width, since one of them may be the end token.
    for (const int token : top_tokens(next[beam].logits, width + 1)) {
      candidates.push_back(
          {live_[beam].hypothesis.logprob_sum + next[beam].logprob(token), beam, token});
    }
  }
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::score);

  std::vector<Sequence> extended;
  for (const auto& [score, beam, token] : candidates) {
    if (extended.size() == width || ended_.size() == enough) break;
    Sequence sequence{live_[beam].hypothesis, live_[beam].processors};
    append(sequence, {token, next[beam].logprob(token), live_[beam].alignment});
    if (sequence.hypothesis.ending == Ending::open) {
      sequence.slot = live_[beam].slot->fork();
      extended.push_back(std::move(sequence));
    } else {
      ended_.push_back(std::move(sequence.hypothesis));
    }
  }
  live_ = std::move(extended);
  if (ended_.size() == enough) live_.clear();
}

}  // namespace harken
