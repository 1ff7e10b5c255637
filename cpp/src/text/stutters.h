#pragma once

#include <string_view>
#include <vector>

#include "text/plain_words.h"

namespace harken {

// Removes the repeats in English such as "we we did" and "in the in the end", as Whisper does.
// Words that may be repeated on purpose stay.
std::vector<TextEdit> stutter_edits(std::string_view text);

}  // namespace harken
