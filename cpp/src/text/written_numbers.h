#pragma once

// The written form of English numbers, dates, times and amounts that a model has spelt out.

#include <string>
#include <string_view>
#include <vector>

namespace harken {

// New text for a range of bytes.
struct TextEdit {
  size_t first;
  size_t end;
  std::string text;
};

// In order. Numbers below ten stay words unless they are part of more, and so does whatever could
// be read in two ways.
std::vector<TextEdit> number_edits(std::string_view text);

// Whether words that follow could still change how this text is written.
bool is_unfinished_number(std::string_view text);

}  // namespace harken
