#pragma once

// A text as lower-case words, for the rules on numbers, stutters and dictation.

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace harken {

// A run of letters, digits and apostrophes.
struct PlainWord {
  std::string text;  // in lower case
  size_t first;      // in bytes
  size_t end;
  std::string_view before;  // what parts it from the last word

  bool follows_on() const { return before == " " || before == "-"; }
};

std::vector<PlainWord> plain_words_of(std::string_view text);

// How many of the first words are this phrase, in lower case with single spaces. 0 if they are not.
size_t match_phrase(std::span<const PlainWord> words, std::string_view phrase);

// Whether it is all ASCII digits.
bool is_numeral(std::string_view word);

// The list has a space on each side of each word.
bool is_among(std::string_view word, std::string_view list);

}  // namespace harken
