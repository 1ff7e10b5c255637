#include "decode/hotwords/hotword_search.h"

#include <algorithm>
#include <functional>

#include "base/tune.h"

namespace harken {

HotwordSearch::HotwordSearch(Engine& engine, std::shared_ptr<const EncodedAudio> audio,
                             SearchSettings settings)
    : Search(engine, std::move(audio), std::move(settings)), trie_(*settings_.hotwords) {
  TermMatch match;
  for (const DecodedToken& token : live_.front().hypothesis.tokens) {
    match = trie_.after(match, token.id);
  }
  node_ = match.node;
}

void HotwordSearch::choose(std::span<const Distribution> next) {
  if (!trial_ || !continue_trial(next.front())) start_trial(next.front());
  // A term that is cut off by a limit was not spelt out.
  while (trial_ && live_.front().hypothesis.ending != Ending::open) try_next_option();
  if (live_.front().hypothesis.ending == Ending::open) return;
  ended_.push_back(std::move(live_.front().hypothesis));
  live_.clear();
}

// Returns false, with nothing written, if the trial has ended in a whole term.
bool HotwordSearch::continue_trial(const Distribution& next) {
  if (trie_.completes(node_, next.best)) {
    trial_.reset();
    return false;
  }
  std::vector<Option> options;
  add_options(node_, next, trial_->loss, options);
  if (options.empty()) {
    try_next_option();
  } else {
    const Option& likeliest = *std::ranges::min_element(options, {}, &Option::loss);
    trial_->loss = likeliest.loss;
    write(likeliest);
  }
  return true;
}

// Writes the best token at once if no term comes close to it.
void HotwordSearch::start_trial(const Distribution& next) {
  const size_t kMostTerms = TUNE(H3, 2);
  const Sequence& sequence = live_.front();
  const Option best{{next.best, next.logprob(next.best), sequence.attention},
                    trie_.after({node_}, next.best).node,
                    0};
  std::vector<Option> options;
  if (best.node == TermTrie::kRoot || TUNE(H4, 1) > 0) {
    if (node_ != TermTrie::kRoot && trie_.child(node_, next.best) == TermTrie::kRoot) add_options(node_, next, 0, options);
    if (trie_.child(node_, next.best) == TermTrie::kRoot || node_ == TermTrie::kRoot) add_options(TermTrie::kRoot, next, 0, options);
  }
  if (std::ranges::all_of(options, [&](const Option& option) { return option.token.id == next.best; })) return write(best);

  std::ranges::stable_sort(options, std::greater(), &Option::loss);
  options.erase(options.begin(), options.end() - std::min(options.size(), kMostTerms));
  options.insert(options.begin(), best);
  trial_ = {sequence.hypothesis, sequence.processors, hidden_, std::move(options)};
  try_next_option();
}

void HotwordSearch::try_next_option() {
  Sequence& sequence = live_.front();
  sequence.hypothesis = trial_->hypothesis;
  sequence.processors = trial_->processors;
  hidden_ = trial_->hidden;
  const Option option = std::move(trial_->untried.back());
  trial_->untried.pop_back();
  trial_->loss = option.loss;
  if (trial_->untried.empty()) trial_.reset();
  write(option);
}

// Adds the tokens after `node` whose reward covers their loss and what is `lost` already.
void HotwordSearch::add_options(int node, const Distribution& next, float lost,
                                std::vector<Option>& options) {
  if (trie_.edges(node).empty()) return;
  const float reward = trie_.reward(trie_.edges(node).front().node);
  for (const auto [token, child] : trie_.edges(node)) {
    const float loss = lost + next.logits[next.best] - next.logits[token];
    if (loss <= reward) {
      options.push_back({{token, next.logprob(token), live_.front().attention}, child, loss});
    }
  }
}

void HotwordSearch::write(const Option& option) {
  append(live_.front(), option.token);
  node_ = option.node;
}

}  // namespace harken
