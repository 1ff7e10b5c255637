#include "jobs/live/display.h"

#include <algorithm>

#include "audio/speech_map.h"
#include "text/unicode.h"

namespace harken {
namespace {

// In seconds. A word that ended this long ago is complete, and no longer waits to be shown.
constexpr double kLongestWait = 0.5;
// A probability. The next pass changes most of the new words that are below it.
constexpr double kSteadyWord = 0.7;

}  // namespace

void Display::update(std::span<const LiveWord> words, size_t confirmed, size_t agreed, bool paused,
                     double now) {
  const size_t still_shown = agreed_words(tokenizer_, shown_, words);
  const auto must_wait = [&](size_t i) {
    const LiveWord& word = words[i];
    // A guess at a sound that the audio cuts off can hold bytes that make no character.
    if (tokenizer_.decode(token_ids(word.tokens)).find(kReplacementText) != std::string::npos)
      return true;
    const bool may_be_partial = i + 1 == words.size() && i >= still_shown;
    const bool is_unsure = i >= agreed && word.probability < kSteadyWord;
    return !paused && now - word.end() < kLongestWait && (may_be_partial || is_unsure);
  };
  size_t end = confirmed;
  while (end < words.size() && !must_wait(end)) ++end;

  // A pass that contradicts the words on display is often contradicted by the next one, so those
  // stay for as long as it takes to say a word.
  const bool contradicts = std::min(still_shown, end) < shown_.size();
  if (contradicts && !paused && confirmed <= still_shown && now < shown_at_ + kWord) {
    shown_.erase(shown_.begin(), shown_.begin() + confirmed);
  } else {
    shown_.assign(words.begin() + confirmed, words.begin() + end);
    shown_at_ = now;
  }
}

}  // namespace harken
