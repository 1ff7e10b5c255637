#include "text/stutters.h"

#include <algorithm>
#include <span>

#include "text/plain_words.h"

namespace harken {
namespace {

// None of these can end a clause, so grammar never doubles it.
bool is_opener(const PlainWord& word) {
  return is_among(word.text,
                  " a an and but he i i'd i'll i'm i've if it's my of or our she that's the their "
                  "there's they they're to we we'd we'll we're we've what's you're your ");
}

// As in "she came in in the morning", each can be doubled alone, but hardly with another.
bool is_function_word(const PlainWord& word) {
  return (is_opener(word) && word.text != "and") ||
         is_among(word.text,
                  " are as at can for from have her him in is it on that this was were what will "
                  "with you ");
}

bool is_filler(const PlainWord& word) { return word.text == "uh" || word.text == "um"; }

// Whether the first `length` words come again, perhaps after a filler.
bool starts_with_stutter(std::span<const PlainWord> words, size_t length) {
  const size_t again = length + (length < words.size() && is_filler(words[length]) ? 1 : 0);
  // A stutter leads on to a word. Lone letters after it may be a spelling, such as "A A R O N".
  if (again + length >= words.size()) return false;
  const PlainWord& next = words[again + length];
  if (length == 1 && words[0].text.size() == 1 && next.text.size() == 1 &&
      next.text != words[0].text)
    return false;
  const auto phrase = words.first(length);
  const auto is_unbroken = [](const PlainWord& word) {
    return word.before == " " || word.before == ", ";
  };
  return std::ranges::all_of(phrase, length == 1 ? is_opener : is_function_word) &&
         std::ranges::equal(phrase, words.subspan(again, length), {}, &PlainWord::text,
                            &PlainWord::text) &&
         std::ranges::all_of(words.subspan(1, again + length), is_unbroken);
}

}  // namespace

bool has_stutter(std::string_view text) {
  constexpr size_t kLongestPhrase = 3;  // words
  const std::vector<PlainWord> words = plain_words_of(text);
  for (size_t i = 0; i < words.size(); ++i) {
    // A lone letter after another is part of a spelling.
    if (i > 0 && words[i].text.size() == 1 && words[i - 1].text.size() == 1) continue;
    for (size_t length = 1; length <= kLongestPhrase; ++length) {
      if (starts_with_stutter(std::span(words).subspan(i), length)) return true;
    }
  }
  return false;
}

}  // namespace harken
