#include "jobs/live/hypothesis_words.h"

#include <algorithm>
#include <cmath>

#include "text/words.h"

namespace harken {
namespace {

double middle(const Word& word) { return (word.start + word.end) / 2; }

}  // namespace

void HypothesisWords::hear(const Update& update) {
  const std::scoped_lock lock(mutex_);
  words_.resize(stable_words_);
  std::ranges::copy(update.confirmed, std::back_inserter(words_));
  stable_words_ = words_.size();
  std::ranges::copy(update.hypothesis, std::back_inserter(words_));
}

void HypothesisWords::confirm(std::span<const Word> confirmed, double settled_time) {
  const std::scoped_lock lock(mutex_);
  if (!confirmed.empty()) last_confirmed_ = confirmed.back();
  settled_time_ = settled_time;
  const double horizon = std::max(settled_time_, last_confirmed_.start) - kTimingError;
  const auto kept = std::find_if(words_.begin(), words_.begin() + stable_words_,
                                 [horizon](const Word& word) { return word.end >= horizon; });
  stable_words_ -= kept - words_.begin();
  words_.erase(words_.begin(), kept);
}

// The last confirmed word is found by its spelling if the models agree on it, and else by its time.
size_t HypothesisWords::count_confirmed() const {
  const auto count_before = [this](double time) -> size_t {
    return std::ranges::count_if(words_, [time](const Word& word) { return middle(word) < time; });
  };
  size_t count = count_before(last_confirmed_.end);
  double nearest = kTimingError;
  for (size_t i = 0; i < words_.size(); ++i) {
    const double apart = std::abs(middle(words_[i]) - middle(last_confirmed_));
    if (apart >= nearest || spelling(words_[i].text) != spelling(last_confirmed_.text)) continue;
    nearest = apart;
    count = i + 1;
  }
  return std::max(count, count_before(settled_time_));
}

std::vector<Word> HypothesisWords::unconfirmed() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Word> words(words_.begin() + count_confirmed(), words_.end());
  for (Word& word : words) {
    word.start = std::max(word.start, last_confirmed_.end);
    word.end = std::max(word.end, word.start);
  }
  return words;
}

}  // namespace harken
