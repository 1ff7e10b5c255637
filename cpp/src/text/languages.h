#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace harken {

// Whisper's code for "fr", "French" or "fr-CA", in any letter case. Anything else comes back in
// lower case, for the model to refuse.
std::string language_code(std::string_view name);
// Whisper's English name for a code, in lower case. An unknown code comes back as it is.
std::string language_name(std::string_view code);
// All of Whisper's.
std::vector<std::string> language_codes();

}  // namespace harken
