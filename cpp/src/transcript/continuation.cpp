#include "transcript/continuation.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "text/words.h"

namespace harken {
namespace {

// `distances` has the edit distance from a text to each start of `target`. Adds a letter to that
// text.
void add_letter(char32_t letter, const std::u32string& target, std::vector<int>& distances) {
  int diagonal = distances.front()++;
  for (size_t i = 0; i < target.size(); ++i) {
    const int substituted = diagonal + (letter == target[i] ? 0 : 1);
    const int best = std::min({substituted, distances[i] + 1, distances[i + 1] + 1});
    diagonal = std::exchange(distances[i + 1], best);
  }
}

// How many of the text's tokens stand for the prefix. Letters decide that, and times settle it
// where the letters differ, as for a number that is written in words once and in digits once.
size_t matched_tokens(const Tokenizer& tokenizer, std::span<const TimedToken> prefix,
                      std::span<const TimedToken> text) {
  constexpr double kLettersPerSecond = 4;
  const std::u32string target = spelling(tokenizer, token_ids(prefix));
  const std::vector<int> ids = token_ids(text);
  std::vector<int> distances(target.size() + 1);
  std::iota(distances.begin(), distances.end(), 0);
  const auto cost_at = [&](double time) {
    return distances.back() + kLettersPerSecond * std::abs(time - prefix.back().time.end);
  };
  std::pair<double, size_t> best{cost_at(std::min(text.front().time.start, prefix.back().time.end)),
                                 0};
  for (const WordSpan& word : split_words(tokenizer, ids)) {
    for (const char32_t letter : spelling(tokenizer, word.of(std::span(ids)))) {
      add_letter(letter, target, distances);
    }
    best = std::min(best, {cost_at(text[word.end - 1].time.end), word.end});
  }
  return best.second;
}

}  // namespace

std::vector<TimedToken> continue_prefix(const Tokenizer& tokenizer,
                                        std::span<const TimedToken> prefix,
                                        std::span<const TimedToken> text) {
  if (prefix.empty()) return {text.begin(), text.end()};
  std::vector<TimedToken> tokens(prefix.begin(), prefix.end());
  if (text.empty()) return tokens;
  const size_t matched = matched_tokens(tokenizer, prefix, text);
  // The later reading knows better where the last word ends.
  TimeSpan& last = tokens.back().time;
  if (matched > 0) last.end = std::max(last.start, text[matched - 1].time.end);
  for (TimedToken token : text.subspan(matched)) {
    token.time.start = std::max(token.time.start, tokens.back().time.end);
    token.time.end = std::max(token.time.end, token.time.start);
    tokens.push_back(token);
  }
  return tokens;
}

}  // namespace harken
