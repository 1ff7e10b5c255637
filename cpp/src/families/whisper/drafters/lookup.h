#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "families/whisper/decode/draft.h"

namespace harken {

// Text tokens that are likely to be said, indexed for matching.
class LookupText {
 public:
  // The script continues at `next`, after `length` tokens that equal the last ones written.
  struct Match {
    int next = 0;
    int length = 0;
  };

  explicit LookupText(std::vector<int> tokens);

  std::span<const int> tokens() const { return tokens_; }
  // The longest match for the end of `text`. Among equals, the first from `expected` on.
  Match match(std::span<const int> text, int expected) const;

 private:
  std::vector<int> tokens_;
  std::unordered_map<int, std::vector<int>> places_;
};

// Proposes what follows the written text in a script.
class LookupDrafter final : public Drafter {
 public:
  // `from_start` says that the window begins where the script does.
  LookupDrafter(std::shared_ptr<const LookupText> script, const Vocabulary& vocabulary,
                bool from_start);

  void propose(const DraftContext& context, Draft& draft, const YieldPoint& yield) override;

 private:
  void propose_from(int next, int parent, float confidence, Draft& draft) const;

  std::shared_ptr<const LookupText> script_;
  const Vocabulary& vocabulary_;
  bool from_start_;
  int expected_ = 0;
  std::vector<int> text_;
};

}  // namespace harken
