#pragma once

#include <string>
#include <string_view>

namespace harken {

// Round and square brackets, of either width, in which a script has its notes.

// The offset of the first opening one, or npos.
size_t start_of_brackets(std::string_view text);
// The offset after the last closing one, or npos.
size_t end_of_brackets(std::string_view text);

std::string without_brackets(std::string text);

}  // namespace harken
