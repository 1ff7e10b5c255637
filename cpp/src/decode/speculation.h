#pragma once

#include <memory>
#include <string>
#include <vector>

#include "decode/draft.h"

namespace harken {

// Decides for one search which drafter is asked, and how much of its draft is checked, down to
// none. It goes by the model's measured step costs, and by each drafter's record.
class Speculation {
 public:
  explicit Speculation(Engine& engine) : engine_(engine) {}

  // Drafters are asked in the order added, until one has a guess. `name` says whose record it
  // shares; one that has lately cost more than it saved sits this search out.
  void add(const std::string& name, std::unique_ptr<Drafter> drafter);
  // Has every guess checked, worth it or not.
  void add_unconditionally(std::unique_ptr<Drafter> drafter);
  bool needs_alignment() const;

  // `depth` is the room left in the sequence, and `sequences` the number that share the step.
  void propose(const DraftContext& context, int depth, int sequences, const YieldPoint& yield);
  const Draft& draft() const { return draft_; }
  // `path` has the nodes that were right.
  void settle(std::span<const int> path);

 private:
  struct Entry {
    std::unique_ptr<Drafter> drafter;
    DraftRecord* record = nullptr;  // the model's
    bool resting = false;
    double seconds = 0;  // spent on the current draft
  };

  Engine& engine_;
  std::vector<Entry> entries_;
  const Entry* source_ = nullptr;  // of the current draft
  Draft draft_;
  double plain_seconds_ = 0;  // this search's share of a step without drafts
  double row_seconds_ = 0;
};

}  // namespace harken
