#include "recognition/hotword_search.h"

#include <algorithm>

namespace harken {

bool HotwordSearch::choose_token(const Distribution& next) {
  const auto loss_of = [](const Option& option) { return option.step.loss; };
  std::vector<Option> options;
  if (is_on_trial() && !completes_term(next.best)) {
    add_options(node_, next, loss_, options);
    options.empty() ? try_next_option() : take(std::ranges::min(options, {}, loss_of));
    return false;
  }
  untried_.clear();

  const bool is_in_term = node_ != TermTrie::kRoot;
  if (!is_in_term || trie_.child(node_, next.best) == TermTrie::kRoot) {
    if (is_in_term) add_options(node_, next, 0, options);
    add_options(TermTrie::kRoot, next, 0, options);
  }
  const Option best{{next.best, trie_.after({node_}, next.best).node, 0}, next.logprob(next.best)};
  const auto is_best = [&](const Option& option) { return option.step.token == next.best; };
  if (std::ranges::all_of(options, is_best)) {
    take(best);
    return false;
  }
  std::ranges::stable_sort(options, std::greater(), loss_of);
  untried_ = {best};
  untried_.insert(untried_.end(), options.end() - std::min(options.size(), most_terms_),
                  options.end());
  return true;
}

void HotwordSearch::try_next_option() {
  const Option option = untried_.back();
  untried_.pop_back();
  rewind();
  take(option);
}

void HotwordSearch::take(const Option& option) {
  write(option.step.token, option.logprob);
  node_ = option.step.node;
  loss_ = option.step.loss;
}

bool HotwordSearch::can_go_on(const Option& option, const Distribution& next) const {
  std::vector<Option> options;
  add_options(option.step.node, next, option.step.loss, options);
  return !options.empty() || trie_.completes(option.step.node, next.best);
}

// Adds the tokens after `node` whose reward covers their loss and what is `lost` already.
void HotwordSearch::add_options(int node, const Distribution& next, float lost,
                                std::vector<Option>& options) const {
  for (const TermTrie::Step& step :
       trie_.affordable_steps(node, next.logits, next.logits[next.best], lost)) {
    // The model's own mark may be a decimal comma, or the command that it has obeyed itself.
    if (node == TermTrie::kRoot && trie_.is_command(step.node) && trie_.is_mark(next.best))
      continue;
    // A command leaves the text, so it must not cast doubt on the words that stay.
    options.push_back({step, trie_.is_command(step.node) ? 0 : next.logprob(step.token)});
  }
}

}  // namespace harken
