#include "jobs/live/agreement.h"

#include <algorithm>
#include <cmath>

#include "audio/speech_map.h"
#include "text/words.h"

namespace harken {

std::vector<LiveWord> live_words(const Tokenizer& tokenizer, std::span<const TimedToken> tokens) {
  std::vector<LiveWord> words;
  for (const WordSpan& span : split_words(tokenizer, token_ids(tokens))) {
    LiveWord& word = words.emplace_back();
    word.tokens.assign(tokens.begin() + span.first, tokens.begin() + span.end);
    for (int i = span.first_spoken; i < span.end_spoken; ++i) {
      word.probability *= std::exp(tokens[i].logprob);
    }
  }
  if (words.size() == 1 && spelling(tokenizer, token_ids(tokens)).empty()) words.clear();
  return words;
}

std::vector<TimedToken> tokens_of(std::span<const LiveWord> words) {
  std::vector<TimedToken> tokens;
  for (const LiveWord& word : words) std::ranges::copy(word.tokens, std::back_inserter(tokens));
  return tokens;
}

size_t agreed_words(const Tokenizer& tokenizer, std::span<const LiveWord> earlier,
                    std::span<const LiveWord> later) {
  const auto spelled = [&](const LiveWord& word) {
    return spelling(tokenizer, token_ids(word.tokens));
  };
  return std::ranges::mismatch(earlier, later, {}, spelled, spelled).in1 - earlier.begin();
}

size_t words_before(std::span<const LiveWord> words, double time) {
  return std::ranges::find_if(words, [time](const LiveWord& word) { return word.end() > time; }) -
         words.begin();
}

size_t settled_words(std::span<const LiveWord> words, double now, double least_wait) {
  // Seconds more for a word of probability 0. Later audio changes the improbable words.
  constexpr double kDoubtfulWait = 3;
  const auto is_early = [&](const LiveWord& word) {
    const double wait = least_wait + kDoubtfulWait * (1 - word.probability);
    // Only the next word shows which punctuation a word needs.
    return now - word.end() < std::max(wait, &word == &words.back() ? kLongWord : 0);
  };
  return std::ranges::find_if(words, is_early) - words.begin();
}

}  // namespace harken
