#include "decode/hotword_search.h"

#include <algorithm>
#include <functional>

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
  if (!trial_ || !continue_trial(next.front())) write_best(next.front());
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

void HotwordSearch::write_best(const Distribution& next) {
  constexpr size_t kMostTerms = 2;
  const Sequence& sequence = live_.front();
  const Option best{{next.best, next.logprob(next.best), sequence.attention},
                    trie_.after({node_}, next.best).node,
                    0};
  const bool is_in_term = node_ != TermTrie::kRoot;
  if (is_in_term && trie_.child(node_, next.best) != TermTrie::kRoot) return write(best);
  std::vector<Option> options;
  if (is_in_term) add_options(node_, next, 0, options);
  add_options(TermTrie::kRoot, next, 0, options);
  const auto is_best = [&](const Option& option) { return option.token.id == next.best; };
  if (std::ranges::all_of(options, is_best)) return write(best);

  std::ranges::stable_sort(options, std::greater(), &Option::loss);
  options.erase(options.begin(), options.end() - std::min(options.size(), kMostTerms));
  options.insert(options.begin(), best);
  trial_ = std::make_unique<Trial>(
      Trial{sequence.hypothesis, sequence.processors, hidden_, std::move(options)});
  // Most trials fail at their second token. Probes find that out without a step of their own.
  const auto room = settings_.max_tokens - std::ssize(sequence.hypothesis.tokens);
  write(best);
  if (sequence.hypothesis.ending != Ending::open || room < 2 * Draft::kMaxTokens)
    return try_next_option();
  for (const Option& option : std::span(trial_->untried).subspan(1))
    probes_.push_back(option.token.id);
}

bool HotwordSearch::read_probes(std::span<float> logits) {
  const size_t size = logits.size() / probes_.size();
  std::vector<Option> viable{trial_->untried.front()};
  for (size_t i = 0; i < probes_.size(); ++i) {
    const Option& option = trial_->untried[i + 1];
    Sequence branch{trial_->hypothesis, trial_->processors};
    append(branch, option.token);
    const Distribution next =
        branch.processors.apply(branch.hypothesis.tokens, logits.subspan(i * size, size));
    std::vector<Option> options;
    add_options(option.node, next, option.loss, options);
    if (!options.empty() || trie_.completes(option.node, next.best)) viable.push_back(option);
  }
  probes_.clear();
  trial_->untried = std::move(viable);
  if (trial_->untried.size() == 1) {
    trial_.reset();
    return false;
  }
  do {
    try_next_option();
  } while (trial_ && live_.front().hypothesis.ending != Ending::open);
  return true;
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
  for (const auto [token, child, loss] :
       trie_.affordable_steps(node, next.logits, next.logits[next.best], lost)) {
    options.push_back({{token, next.logprob(token), live_.front().attention}, child, loss});
  }
}

void HotwordSearch::write(const Option& option) {
  append(live_.front(), option.token);
  node_ = option.node;
}

}  // namespace harken
