#pragma once

#include <span>
#include <vector>

#include "jobs/live/agreement.h"

namespace harken {

// Chooses which of a pass's tentative words are shown, so that the hypothesis seldom changes.
class Display {
 public:
  explicit Display(const Tokenizer& tokenizer) : tokenizer_(tokenizer) {}

  // Takes the `words` of a pass at the time `now`. The first `confirmed` leave the display, and the
  // first `agreed` were in the last pass too. `paused` says that no word is under way.
  void update(std::span<const LiveWord> words, size_t confirmed, size_t agreed, bool paused,
              double now);
  void clear() { shown_.clear(); }
  const std::vector<LiveWord>& words() const { return shown_; }

 private:
  const Tokenizer& tokenizer_;
  std::vector<LiveWord> shown_;
  double shown_at_ = 0;  // the time of the pass that gave them
};

}  // namespace harken
