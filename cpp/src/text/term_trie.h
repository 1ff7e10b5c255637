#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "text/tokenizer.h"

namespace harken {

// How far a text has got in spelling a term.
struct TermMatch {
  int node = 0;      // of the trie; 0 is its root
  float earned = 0;  // by the terms that it has completed
};

struct TermList {
  std::vector<std::string> hotwords;
  std::vector<std::string> commands;  // of dictation
  std::vector<std::string> command_pairs;

  bool operator==(const TermList&) const = default;
};

// Each way to write each hotword. A node is the start of a spelling, and an edge is a token that
// continues it, so the model may cut a term into tokens as it likes. A term earns a reward, in
// nats, that grows with every token of it. The reward is lost if the term is abandoned, or turns
// out to be only the start of a longer word.
class TermTrie {
 public:
  static constexpr int kRoot = 0;
  // A longer term counts only by its rare words.
  static constexpr size_t kLongestTermBytes = 100;

  struct Edge {
    int token;
    int node;
  };

  // A token that continues a term, and the log-probability that has then been lost for that term.
  struct Step {
    int token;
    int node;
    float loss;
  };

  TermTrie(const Tokenizer& tokenizer, const TermList& terms);

  std::span<const Edge> edges(int node) const { return nodes_[node].edges; }
  // The root if there is no such edge.
  int child(int node, int token) const;
  bool is_command(int node) const { return nodes_[node].is_command; }
  bool is_mark(int token) const;
  // For the tokens up to this node.
  float reward(int node) const { return nodes_[node].reward; }
  // The tokens after `node` whose allowance covers what is `lost` already, and their own loss
  // against the `best` logit.
  std::vector<Step> affordable_steps(int node, std::span<const float> logits, float best,
                                     float lost) const;
  // Whether a term ends at this node, if this token follows it.
  bool completes(int node, int next_token) const;

  TermMatch after(TermMatch match, int token) const;
  float reward(TermMatch match) const { return match.earned + reward(match.node); }

 private:
  struct Node {
    std::vector<Edge> edges;  // in the order of their tokens
    float reward = 0;
    float allowance = 0;  // the loss with which a search may go on, for a longer term
    bool ends_term = false;
    bool is_command = false;
  };

  void add(std::string_view spelling, float bonus,
           std::unordered_map<std::string_view, int>& node_ids);

  const Tokenizer& tokenizer_;
  std::vector<Node> nodes_{1};
};

}  // namespace harken
