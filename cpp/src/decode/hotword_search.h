#pragma once

#include <memory>
#include <vector>

#include "decode/search.h"

namespace harken {

// Greedy decoding with hotwords. Where a term's next token is nearly as likely as the best token,
// the search spells the term out on trial. It keeps the term if that loses less log-probability
// than the term earns. Otherwise it takes those tokens back, so a term that is not said leaves the
// text as it would have been.
class HotwordSearch final : public Search {
 public:
  HotwordSearch(Engine& engine, std::shared_ptr<const EncodedAudio> audio, SearchSettings settings);

 private:
  struct Option {
    DecodedToken token;
    int node;
    float loss;  // of log-probability, against the best token
  };

  // The search as it was where it first left the best token.
  struct Trial {
    Hypothesis hypothesis;
    LogitProcessors processors;
    std::vector<float> hidden;
    std::vector<Option> untried;  // the best token, and then terms, with the likeliest last
    float loss = 0;
  };

  void choose(std::span<const Distribution> next) override;
  bool read_probes(std::span<float> logits) override;
  bool continue_trial(const Distribution& next);
  // Sets up a trial too, if a term comes close to the best token.
  void write_best(const Distribution& next);
  void try_next_option();
  void add_options(int node, const Distribution& next, float lost, std::vector<Option>& options);
  void write(const Option& option);

  const TermTrie& trie_;
  int node_ = TermTrie::kRoot;
  std::unique_ptr<Trial> trial_;
};

}  // namespace harken
