#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace harken {

constexpr char32_t kReplacementCharacter = 0xFFFD;
constexpr std::string_view kReplacementText = "\xEF\xBF\xBD";  // the same in UTF-8

constexpr bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) >> 6) == 2; }

// Removes the first character from `text`, which is not empty. A broken one gives U+FFFD.
char32_t take_character(std::string_view& text);

char32_t take_last_character(std::string_view& text);

void append_character(char32_t character, std::string& text);

// `bytes` with each broken character replaced by U+FFFD.
std::string valid_utf8(std::string_view bytes);

// Without white space at either end.
std::string trimmed(std::string_view text);

// The trimmed parts between any of the separators, without the empty ones.
std::vector<std::string> split(std::string_view text, std::string_view separators);

int count_characters(std::string_view text);

}  // namespace harken
