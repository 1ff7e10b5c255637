#pragma once

#include <memory>
#include <string>
#include <vector>

#include "families/whisper/decode/draft.h"

namespace harken {

// Decides for one search which drafter to ask, and how much of its draft to verify, if any. It uses
// the model's measured step costs and each drafter's past results (DrafterStatistics).
class Speculation {
 public:
  explicit Speculation(Engine& engine) : engine_(engine) {}

  // Drafters are asked in the order added, until one has a guess. Drafters with the same `name`
  // share a record. One that has lately cost more time than it saved is skipped for this search.
  void add(const std::string& name, std::unique_ptr<Drafter> drafter);
  // Adds a drafter whose every guess is verified, whatever that costs.
  void add_unconditionally(std::unique_ptr<Drafter> drafter);

  // `depth` is the room left in the sequence, and `sequences` the number that share the step.
  void propose(const DraftContext& context, int depth, int sequences, const YieldPoint& yield);
  const Draft& draft() const { return draft_; }
  // Records the draft's outcome. `path` has the nodes that were accepted.
  void record_outcome(std::span<const int> path);

 private:
  struct Entry {
    std::unique_ptr<Drafter> drafter;
    DrafterStatistics* record = nullptr;  // shared by all searches on the model
    bool disabled = false;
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
