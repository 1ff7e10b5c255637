#include "recognition/continuation.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "text/words.h"

namespace harken {
namespace {

// Only the prefix's last letters are sought in the text. With more wrong ones than this, they count
// as not found, since any text matches a few letters by chance.
constexpr size_t kSoughtLetters = 10;
constexpr int kNotFound = 4;

// `distances` has the least edit distance from any end of a text to each start of `target`. Adds a
// letter to that text.
void add_letter(char32_t letter, std::u32string_view target, std::vector<int>& distances) {
  int diagonal = 0;
  for (size_t i = 0; i < target.size(); ++i) {
    const int substituted = diagonal + (letter == target[i] ? 0 : 1);
    const int best = std::min({substituted, distances[i] + 1, distances[i + 1] + 1});
    diagonal = std::exchange(distances[i + 1], best);
  }
}

// A place between two words of the text at which the prefix may end.
struct Boundary {
  size_t tokens;  // before it
  int wrong_letters;
  double cost;
};

// Letters decide where the prefix ends. Times settle it where they repeat, or differ: for a number
// that is written once in digits, or for words that the text lacks.
Boundary find_end(const Tokenizer& tokenizer, std::span<const TimedToken> prefix,
                  std::span<const TimedToken> text) {
  std::u32string target = spelling(tokenizer, token_ids(prefix));
  target.erase(0, target.size() - std::min(target.size(), kSoughtLetters));
  std::vector<int> distances(target.size() + 1);
  std::iota(distances.begin(), distances.end(), 0);
  const auto boundary_after = [&](size_t tokens) {
    const double end = prefix.back().time.end;
    const double late = tokens > 0 ? text[tokens - 1].time.end - end : 0;
    const double early = tokens < text.size() ? end - text[tokens].time.start : 0;
    const int wrong = std::min(distances.back(), kNotFound);
    // Being a second off counts as much as not being found.
    return Boundary{tokens, wrong, wrong + kNotFound * std::max({0.0, late, early})};
  };
  const std::vector<int> ids = token_ids(text);
  Boundary best = boundary_after(0);
  for (const WordSpan& word : split_words(tokenizer, ids)) {
    for (const char32_t letter : spelling(tokenizer, word.of(std::span(ids)))) {
      add_letter(letter, target, distances);
    }
    best = std::ranges::min(best, boundary_after(word.end), {}, &Boundary::cost);
  }
  return best;
}

}  // namespace

std::vector<TimedToken> continue_prefix(const Tokenizer& tokenizer,
                                        std::span<const TimedToken> prefix,
                                        std::span<const TimedToken> text) {
  if (prefix.empty()) return {text.begin(), text.end()};
  std::vector<TimedToken> tokens(prefix.begin(), prefix.end());
  if (text.empty()) return tokens;
  const auto [matched, wrong_letters, cost] = find_end(tokenizer, prefix, text);
  // The later text knows better where the last word ends.
  TimeSpan& last = tokens.back().time;
  if (matched > 0 && wrong_letters == 0)
    last.end = std::max(last.start, text[matched - 1].time.end);
  for (TimedToken token : text.subspan(matched)) {
    token.time.start = std::max(token.time.start, tokens.back().time.end);
    token.time.end = std::max(token.time.end, token.time.start);
    tokens.push_back(token);
  }
  return tokens;
}

}  // namespace harken
