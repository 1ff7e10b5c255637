#pragma once

// Whisper writes Chinese in either script, as it pleases. OpenCC converts between them.

#include <functional>
#include <string>
#include <string_view>

namespace harken {

// OpenCC's configuration for the script of a locale such as zh-TW or zh-Hans, or nothing if the
// locale names none.
std::string script_conversion(std::string_view locale);

using TextConverter = std::function<std::string(const std::string& text)>;
// Returns an empty function if OpenCC is not installed.
using ConverterFactory = TextConverter (*)(const std::string& configuration);

// By default, converters come from the system's OpenCC library.
void set_converter_factory(ConverterFactory factory);
TextConverter open_converter(const std::string& configuration);

}  // namespace harken
