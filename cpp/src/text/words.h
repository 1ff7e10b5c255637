#pragma once

#include <span>
#include <vector>

#include "text/tokenizer.h"
#include "text/unicode.h"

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

// Whether a word starts here. Where a script has no spaces, each of its letters may.
bool starts_word(char32_t previous, char32_t character);

// Each has the spaces before it, and its punctuation.
std::vector<std::string> split_words(std::string_view text);

// What must come between two segments, since an edited one may lack its leading space.
std::string_view space_between(std::string_view before, std::string_view after);

// The seconds that it takes to say the text at an ordinary pace, in any script.
double speaking_time(std::string_view text);

// It is surer with the last two words of the text, and the `next` one.
bool ends_sentence(std::string_view text, std::string_view next = {});

// Without case, spaces or punctuation, for comparing words.
std::u32string spelling(std::string_view text);
inline std::u32string spelling(const Tokenizer& tokenizer, std::span<const int> tokens) {
  return spelling(tokenizer.decode(tokens));
}

// Words cover all the tokens and never break a character. Where a script has no spaces, each run of
// tokens that makes whole characters is a word.
std::vector<WordSpan> split_words(const Tokenizer& tokenizer, std::span<const int> tokens);

}  // namespace harken
