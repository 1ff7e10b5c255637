#pragma once

#include <span>
#include <vector>

#include "text/tokenizer.h"

namespace harken {

// The tokens of one word, with its punctuation. Those from `first_spoken` to `end_spoken` are the
// ones that make a sound.
struct WordSpan {
  int first = 0;
  int end = 0;
  int first_spoken = 0;
  int end_spoken = 0;
};

// Whether text may be cut before this token without breaking a character.
bool starts_character(const Tokenizer& tokenizer, int token);

// Words cover all the tokens and never break a character. Where a script has no spaces, each run of
// tokens that makes whole characters is a word.
std::vector<WordSpan> split_words(const Tokenizer& tokenizer, std::span<const int> tokens);

}  // namespace harken
