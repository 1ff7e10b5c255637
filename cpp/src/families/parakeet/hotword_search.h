#pragma once

#include <optional>
#include <vector>

#include "families/parakeet/search.h"
#include "text/term_trie.h"

namespace harken {

// Greedy decoding with hotwords, by the rule of Whisper's HotwordSearch: a term is spelt out on
// trial, and kept only if that loses less log-probability than the term earns. Blanks cost nothing,
// and never start a trial, since they only say that the next token has yet to be heard.
class TransducerHotwordSearch final : public TransducerSearch {
 public:
  TransducerHotwordSearch(Engine& engine, const TransducerShape& shape,
                          std::shared_ptr<const EncodedAudio> audio, TransducerSettings settings,
                          const TermTrie& trie);

 private:
  struct Option {
    TermTrie::Step step;
    float logprob;
  };

  // The search as it was where it first left the best token.
  struct Trial {
    Place place;
    int duration;
    std::vector<Option> untried;  // the best token, and then terms, with the likeliest last
    float loss = 0;
  };

  void choose(const Distribution& next, int duration) override;
  void continue_trial(Trial& trial, const Distribution& next, int duration);
  // Starts a trial instead, if a term comes close to the best token.
  void write_best(const Distribution& next, int duration);
  void try_next_option(Trial& trial);
  void add_options(int node, const Distribution& next, float lost,
                   std::vector<Option>& options) const;
  void write(const Option& option, int duration);

  const TermTrie& trie_;
  int node_ = TermTrie::kRoot;
  std::optional<Trial> trial_;
};

}  // namespace harken
