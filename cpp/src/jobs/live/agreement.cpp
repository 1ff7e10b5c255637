#include "jobs/live/agreement.h"

#include <algorithm>
#include <cmath>
#include <tuple>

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
  // The improbable words are those that later audio changes.
  constexpr double kDoubtfulWait = 3;  // seconds
  // Only the next word shows which punctuation a word needs.
  constexpr double kLastWordWait = 1.2;
  const auto is_early = [&](const LiveWord& word) {
    const double wait = least_wait + kDoubtfulWait * (1 - word.probability);
    return now - word.end() < std::max(wait, &word == &words.back() ? kLastWordWait : 0);
  };
  return std::ranges::find_if(words, is_early) - words.begin();
}

size_t steady_words(std::span<const LiveWord> words, size_t agreed, double now) {
  constexpr double kLikely = 0.7;
  constexpr double kLongestWait = 0.6;  // seconds
  const auto may_change = [now](const LiveWord& word) {
    return word.probability < kLikely && now - word.end() < kLongestWait;
  };
  return std::find_if(words.begin() + agreed, words.end(), may_change) - words.begin();
}

size_t best_cut(const Tokenizer& tokenizer, std::span<const LiveWord> words, TimeSpan range) {
  constexpr double kSentenceBonus = 0.3;  // seconds
  constexpr size_t kKeptWords = 3;
  size_t best = 0;
  double best_score = -1;
  for (size_t i = 1; i + kKeptWords <= words.size(); ++i) {
    if (words[i].start() < range.start || words[i].start() > range.end) continue;
    const bool stop = ends_sentence(tokenizer.decode(token_ids(words[i - 1].tokens)));
    const double score = words[i].start() - words[i - 1].end() + (stop ? kSentenceBonus : 0);
    if (score >= best_score) std::tie(best, best_score) = std::pair(i, score);
  }
  return best;
}

}  // namespace harken
