#pragma once

#include <optional>
#include <span>
#include <vector>

#include "decode/hypothesis.h"
#include "engine/engine.h"

namespace harken {

// Guesses at the next tokens: a tree, whose root is the last token written. It takes only those
// that are likely enough to be worth a row of the step that checks them.
class Draft {
 public:
  static constexpr int kRoot = -1;
  static constexpr int kMaxTokens = 16;

  struct Node {
    int token = 0;
    int parent = kRoot;
    int depth = 1;
    float confidence = 0;  // the drafter's, given the parent
    float chance = 0;      // that it and all before it are right, by the drafter's record
  };

  struct Limits {
    int tokens = 0;
    int depth = 0;
    float min_chance = 0;
    DraftRecord record;
  };

  void reset(const Limits& limits);
  // The new node, or nothing if it is refused.
  std::optional<int> add(int parent, int token, float confidence);
  // Whether a likely token after this one would be taken.
  bool can_extend(int node) const;

  std::span<const Node> nodes() const { return nodes_; }
  std::optional<int> child(int parent, int token) const;
  float chance(int node) const { return node == kRoot ? 1 : nodes_[node].chance; }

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

// The timestamp that is likeliest to open a segment, if the next token may be such a one.
std::optional<int> opening_timestamp(const DraftContext& context, const Vocabulary& vocabulary);

// Guesses for one search. Whatever it proposes, the search writes the same tokens.
class Drafter {
 public:
  virtual ~Drafter() = default;
  // Whether the written tokens must carry their alignment.
  virtual bool needs_alignment() const { return false; }
  virtual void propose(const DraftContext& context, Draft& draft, const YieldPoint& yield) = 0;
};

}  // namespace harken
