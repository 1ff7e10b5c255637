#pragma once

#include <string_view>
#include <vector>

#include "text/text_edit.h"

namespace harken {

// What dictation adds to `number_edits`. In English, that is telephone numbers in any mix of words
// and digits, and dates said as three numbers. In its other languages, it is the small numbers of
// decimals, dates and amounts, which models leave as words.
std::vector<TextEdit> dictated_number_edits(std::string_view text, std::string_view language);

// Whether English text has a long string of single digits that is no telephone number of North
// America, whose length would vouch for it.
bool has_unchecked_digits(std::string_view text);

}  // namespace harken
