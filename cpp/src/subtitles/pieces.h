#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "transcript/transcript.h"

namespace harken {

// Costs of a break that is made only if nothing else will do.
constexpr float kWithinPhrase = 12;
constexpr float kWithinWord = 40;

// Text that is never broken: a word, or in a script without spaces a character, with its marks.
struct Piece {
  std::string text;  // with any space before it
  TimeSpan time;
  int width = 0;  // in columns
  int characters = 0;
  // How badly a break before it reads: 0 between sentences, and about 1 between any two words.
  float break_cost = 0;
  bool starts_sentence = false;
  bool starts_segment = false;

  bool has_space() const { return text.starts_with(' '); }
};

// Gives the byte offsets at which words begin, in a text of the language that has no spaces.
using WordFinder =
    std::function<std::vector<size_t>(const std::string& text, const std::string& language)>;

// The pieces of one speaker's consecutive segments. A segment without word times has them spread
// over its length. `find_words` may be empty.
std::vector<Piece> cut_pieces(std::span<const Segment* const> segments,
                              const WordFinder& find_words);

}  // namespace harken
