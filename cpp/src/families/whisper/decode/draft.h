#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/engine.h"
#include "families/whisper/bundle.h"
#include "families/whisper/decode/hypothesis.h"

namespace harken {

// Guesses at the next tokens, as a tree whose root is the last token written. It accepts only
// guesses that are likely enough to be worth a row in the decoder step that verifies them.
class Draft {
 public:
  static constexpr int kRoot = -1;
  static constexpr int kMaxTokens = 16;

  struct Node {
    int token = 0;
    int parent = kRoot;
    int depth = 1;
    float confidence = 0;  // the drafter's probability, given the parent
    // The probability that this node and all its ancestors are right, calibrated by the drafter's
    // past acceptance rates.
    float path_probability = 0;
  };

  struct Limits {
    int tokens = 0;
    int depth = 0;
    float min_probability = 0;
    DrafterStatistics record;
  };

  void reset(const Limits& limits);
  // Returns the new node, or nullopt if the guess is refused.
  std::optional<int> add(int parent, int token, float confidence);
  // Whether a likely token after this node would be accepted.
  bool can_extend(int node) const;

  std::span<const Node> nodes() const { return nodes_; }
  std::optional<int> child(int parent, int token) const;
  float path_probability(int node) const {
    return node == kRoot ? 1 : nodes_[node].path_probability;
  }

 private:
  int depth(int node) const { return node == kRoot ? 0 : nodes_[node].depth; }
  bool takes(int parent, float confidence) const;

  Limits limits_;
  std::vector<Node> nodes_;
};

struct DraftContext {
  const Prompt& prompt;
  std::span<const DecodedToken> written;
  // The decoder's state in the step that chose the last token. Empty before the first step.
  std::span<const float> hidden;
};

// If the next token may open a segment, the timestamp that it is likeliest to be.
std::optional<int> opening_timestamp(const DraftContext& context, const Vocabulary& vocabulary);

// Proposes drafts for one search. The search writes the same tokens whatever is proposed.
class Drafter {
 public:
  virtual ~Drafter() = default;
  virtual void propose(const DraftContext& context, Draft& draft, const YieldPoint& yield) = 0;
};

}  // namespace harken
