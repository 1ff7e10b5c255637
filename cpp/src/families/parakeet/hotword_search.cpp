#include "families/parakeet/hotword_search.h"

#include <algorithm>
#include <functional>

namespace harken {

TransducerHotwordSearch::TransducerHotwordSearch(Engine& engine, const TransducerShape& shape,
                                                 std::shared_ptr<const EncodedAudio> audio,
                                                 TransducerSettings settings, const TermTrie& trie)
    : TransducerSearch(engine, shape, std::move(audio), std::move(settings)), trie_(trie) {
  for (const EmittedToken& token : tokens()) node_ = trie.after({node_}, token.id).node;
}

void TransducerHotwordSearch::choose(const Distribution& next, int duration) {
  if (next.best == shape_.blank) {
    emit(shape_.blank, 0, duration);
  } else if (trial_ && !trie_.completes(node_, next.best)) {
    continue_trial(*trial_, next, duration);
  } else {
    trial_.reset();
    write_best(next, duration);
  }
  // A term that is cut off by the audio's end was not spelt out.
  while (trial_ && done() && !trie_.completes(node_, shape_.blank)) try_next_option(*trial_);
}

void TransducerHotwordSearch::continue_trial(Trial& trial, const Distribution& next, int duration) {
  std::vector<Option> options;
  add_options(node_, next, trial.loss, options);
  if (options.empty()) return try_next_option(trial);
  const Option& likeliest =
      *std::ranges::min_element(options, {}, [](const Option& each) { return each.step.loss; });
  trial.loss = likeliest.step.loss;
  write(likeliest, duration);
}

void TransducerHotwordSearch::write_best(const Distribution& next, int duration) {
  constexpr size_t kMostTerms = 4;
  const Option best{{next.best, trie_.after({node_}, next.best).node, 0}, next.logprob(next.best)};
  const bool is_in_term = node_ != TermTrie::kRoot;
  if (is_in_term && trie_.child(node_, next.best) != TermTrie::kRoot) return write(best, duration);
  std::vector<Option> options;
  if (is_in_term) add_options(node_, next, 0, options);
  add_options(TermTrie::kRoot, next, 0, options);
  const auto is_best = [&](const Option& option) { return option.step.token == next.best; };
  if (std::ranges::all_of(options, is_best)) return write(best, duration);

  std::ranges::stable_sort(options, std::greater(),
                           [](const Option& each) { return each.step.loss; });
  options.erase(options.begin(), options.end() - std::min(options.size(), kMostTerms));
  options.insert(options.begin(), best);
  try_next_option(trial_.emplace(Trial{place(), duration, std::move(options)}));
}

void TransducerHotwordSearch::try_next_option(Trial& trial) {
  rewind(trial.place);
  const Option option = trial.untried.back();
  const int duration = trial.duration;
  trial.untried.pop_back();
  trial.loss = option.step.loss;
  if (trial.untried.empty()) trial_.reset();
  write(option, duration);
}

void TransducerHotwordSearch::add_options(int node, const Distribution& next, float lost,
                                          std::vector<Option>& options) const {
  for (const TermTrie::Step& step :
       trie_.affordable_steps(node, next.logits, next.logits[next.best], lost)) {
    options.push_back({step, next.logprob(step.token)});
  }
}

void TransducerHotwordSearch::write(const Option& option, int duration) {
  emit(option.step.token, option.logprob, duration);
  node_ = option.step.node;
}

}  // namespace harken
