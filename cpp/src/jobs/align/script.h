#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer.h"

namespace harken {

// What parts a word from the one before it.
enum class Boundary { none, sentence, line, paragraph };

struct ScriptWord {
  std::string text;  // as written, with one space before it unless its script has none
  // For the model: with plain quotation marks, without brackets, and not in capitals throughout.
  std::vector<int> tokens;
  size_t first_letter = 0;
  size_t letters = 0;  // none in a line such as "* * *"
  int line = 0;        // from 1
  Boundary boundary = Boundary::none;
  // Neither a speaker's name before a colon nor a note in brackets is often read out.
  bool is_label = false;
  size_t note = 0;  // the same for the words within one pair of brackets, and 0 outside them
};

// A text that is to be aligned. An empty line or a form feed ends a paragraph.
struct Script {
  // The tokenizer is null if the text will not be forced, and its words then have no tokens.
  Script(const Tokenizer* tokenizer, std::string_view text);

  std::vector<ScriptWord> words;
  std::u32string letters;  // of all words, without case, spaces or punctuation
};

}  // namespace harken
