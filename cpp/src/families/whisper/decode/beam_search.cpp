#include "families/whisper/decode/beam_search.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace harken {
namespace {

// Beams find a term's tokens with less help than greedy decoding needs, and more does harm.
constexpr float kRewardShare = 0.7F;

struct Candidate {
  double score;
  size_t beam;
  int token;
  TermMatch terms;
};

// Adds the tokens that start or continue a term, if their reward can lift them above the last of
// `tokens`.
void add_term_tokens(const TermTrie& trie, int node, const Distribution& next,
                     std::vector<int>& tokens) {
  const float least = next.logits[tokens.back()];
  for (const int parent : {TermTrie::kRoot, node}) {
    for (const auto [token, child] : trie.edges(parent)) {
      const float logit = next.logits[token];
      if (logit + kRewardShare * trie.reward(child) > least &&
          std::ranges::count(tokens, token) == 0) {
        tokens.push_back(token);
      }
    }
  }
}

}  // namespace

void BeamSearch::choose(std::span<const Distribution> next) {
  const size_t width = settings_.width;
  const size_t enough = std::max(1L, std::lround(settings_.width * settings_.patience));
  const TermTrie* trie = settings_.hotwords;
  std::vector<Candidate> candidates;
  for (size_t beam = 0; beam < live_.size(); ++beam) {
    const Sequence& sequence = live_[beam];
    // One more than the width, since one of them may be the end token.
    std::vector<int> tokens = top_tokens(next[beam].logits, width + 1);
    if (trie) add_term_tokens(*trie, sequence.terms.node, next[beam], tokens);
    for (const int token : tokens) {
      const TermMatch terms = trie ? trie->after(sequence.terms, token) : TermMatch();
      const double logprob = sequence.hypothesis.logprob_sum + next[beam].logprob(token);
      candidates.push_back(
          {logprob + (trie ? kRewardShare * trie->reward(terms) : 0), beam, token, terms});
    }
  }
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::score);

  std::vector<Sequence> extended;
  for (const auto& [score, beam, token, terms] : candidates) {
    if (extended.size() == width || ended_.size() == enough) break;
    Sequence sequence{live_[beam].hypothesis, live_[beam].processors, {}, {}, terms};
    sequence.hypothesis.reward = kRewardShare * terms.earned;
    append(sequence, {token, next[beam].logprob(token), live_[beam].attention});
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
