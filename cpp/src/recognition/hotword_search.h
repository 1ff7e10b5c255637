#pragma once

#include <vector>

#include "engine/distribution.h"
#include "text/term_trie.h"

namespace harken {

// Greedy decoding with hotwords, for any family's search. Where a term's next token is nearly as
// likely as the best token, a trial starts: the decoder follows the term to its end, and keeps it
// if that loses less log-probability than the term earns. Otherwise it takes those tokens back, so
// a term that is not said leaves the text as it would have been.
class HotwordSearch {
 protected:
  struct Option {
    TermTrie::Step step;
    float logprob;
  };

  // A trial follows up to `most_terms` first tokens.
  HotwordSearch(const TermTrie& trie, size_t most_terms) : trie_(trie), most_terms_(most_terms) {}
  virtual ~HotwordSearch() = default;

  virtual void write(int token, float logprob) = 0;
  // Returns to the state in which `choose_token` last started a trial.
  virtual void rewind() = 0;

  // For a token that the text had before the search began.
  void follow(int token) { node_ = trie_.after({node_}, token).node; }

  // Writes the next token, perhaps after rewinding. If it starts a trial instead, it returns true,
  // and the caller must save its state and call `try_next_option`.
  bool choose_token(const Distribution& next);
  void try_next_option();
  void take(const Option& option);

  bool is_on_trial() const { return !untried_.empty(); }
  bool completes_term(int next_token) const {
    return trie_.completes(node_, next_token) && loss_ <= trie_.reward(node_);
  }
  // Whether the term that begins with this option can go on, or end, with the token after it.
  bool can_go_on(const Option& option, const Distribution& next) const;

  std::vector<Option> untried_;  // the best token, and then terms, with the likeliest last

 private:
  void add_options(int node, const Distribution& next, float lost,
                   std::vector<Option>& options) const;

  const TermTrie& trie_;
  size_t most_terms_;
  int node_ = TermTrie::kRoot;
  float loss_ = 0;  // of the option on trial, against the best tokens
};

}  // namespace harken
