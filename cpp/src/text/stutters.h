#pragma once

#include <string_view>

namespace harken {

// Whether English text has a repeat such as "we we did" or "in the in the end", and not one that
// may be on purpose.
bool has_stutter(std::string_view text);

}  // namespace harken
