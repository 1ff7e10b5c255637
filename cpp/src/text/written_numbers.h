#pragma once

// The written form of English numbers, dates, times and amounts that a model has spelt out.

#include <string>
#include <string_view>
#include <vector>

#include "text/text_edit.h"

namespace harken {

// In order. Numbers below ten stay words unless they are part of more, and so does whatever could
// be read in two ways.
std::vector<TextEdit> number_edits(std::string_view text);

// Words before one of these are an amount, or a range of two, and so no date, time or code.
bool is_unit(std::string_view word);

// Whether words that follow could still change how this text is written.
bool is_unfinished_number(std::string_view text);

}  // namespace harken
