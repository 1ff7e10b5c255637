#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "jobs/live/update.h"

namespace harken {

// One model's words for the audio that another has yet to confirm. Each model's thread may use it.
class HypothesisWords {
 public:
  // Takes an update of the faster model.
  void hear(const Update& update);
  // Takes the newly `confirmed` words of the other, which will confirm no more before
  // `settled_time`.
  void confirm(std::span<const Word> confirmed, double settled_time);
  std::vector<Word> unconfirmed() const;

 private:
  size_t count_confirmed() const;

  mutable std::mutex mutex_;
  std::vector<Word> words_;
  size_t stable_words_ = 0;  // the first of them, which the faster model will not change
  Word last_confirmed_;
  double settled_time_ = 0;
};

}  // namespace harken
