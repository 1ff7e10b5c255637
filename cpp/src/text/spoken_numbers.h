#pragma once

// Reads English number words.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "text/plain_words.h"

namespace harken {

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
