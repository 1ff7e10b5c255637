#pragma once

// Reads English number words.

#include <cstdint>
#include <optional>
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

struct SpokenNumber {
  enum class Form { cardinal, ordinal, decade };

  int64_t value = 0;
  size_t words = 0;
  Form form = Form::cardinal;
};

// The longest one with which the words begin: "two hundred and five", but only "nineteen" of
// "nineteen sixty".
std::optional<SpokenNumber> read_number(std::span<const PlainWord> words);

// 100 for "hundred", and so on up to a trillion. 0 for any other word.
int64_t scale_of(std::string_view word);

}  // namespace harken
