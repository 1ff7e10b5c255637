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

  template <class Token>
  std::span<Token> of(std::span<Token> tokens) const {
    return tokens.first(end).subspan(first);
  }
};

// Whether text may be cut before this token without breaking a character.
bool starts_character(const Tokenizer& tokenizer, int token);
// Whether it starts with a capital or a digit. Inside a word, those may be said one by one.
bool may_be_spelt(const Tokenizer& tokenizer, int token);

// Whether a character of this class makes a sound.
constexpr bool is_spoken(CharacterClass kind) {
  return kind == CharacterClass::letter || kind == CharacterClass::number ||
         kind == CharacterClass::mark;
}

bool ends_sentence(std::string_view text);

// The tokens' text without case, spaces or punctuation, for comparing words.
std::u32string spelling(const Tokenizer& tokenizer, std::span<const int> tokens);

// Words cover all the tokens and never break a character. Where a script has no spaces, each run of
// tokens that makes whole characters is a word.
std::vector<WordSpan> split_words(const Tokenizer& tokenizer, std::span<const int> tokens);

}  // namespace harken
