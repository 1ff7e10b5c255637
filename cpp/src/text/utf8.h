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

// `bytes` with each broken character replaced by U+FFFD.
std::string valid_utf8(std::string_view bytes);

// Without white space at either end.
std::string trimmed(std::string_view text);

// The trimmed parts between any of the separators, without the empty ones.
std::vector<std::string> split(std::string_view text, std::string_view separators);

// Chinese, Japanese, Thai, Lao, Tibetan, Myanmar and Khmer put no spaces between words.
bool written_without_spaces(char32_t character);

// The lower-case form of a letter, in the alphabets of Whisper's languages. Turkish's dotted and
// dotless i both give i, and Greek's final sigma gives the ordinary one.
char32_t fold_case(char32_t character);

std::string lower_case(std::string_view text);
// With its first character in upper case.
std::string capitalised(std::string_view text);

int count_characters(std::string_view text);

// Terminal columns: two for an East Asian character, none for the commonest combining marks.
int display_width(std::string_view text);

}  // namespace harken
