#pragma once

#include <array>
#include <utility>

#include "text/utf8.h"

namespace harken {

enum class CharacterClass { other, letter, number, space, mark, opening };

CharacterClass classify(char32_t character);

// Whether a character of this class makes a sound.
constexpr bool is_spoken(CharacterClass kind) {
  return kind == CharacterClass::letter || kind == CharacterClass::number ||
         kind == CharacterClass::mark;
}

// The first and last characters of the scripts that put no spaces between words: Thai, Lao, Tibetan
// and Myanmar; Khmer; Chinese and Japanese. Search and the page read this list too.
constexpr auto kUnspacedRanges = std::to_array<std::pair<char32_t, char32_t>>({{0x0E00, 0x109F},
                                                                               {0x1780, 0x17FF},
                                                                               {0x2E80, 0x312F},
                                                                               {0x3190, 0x9FFF},
                                                                               {0xF900, 0xFAFF},
                                                                               {0xFF00, 0xFF9F},
                                                                               {0x20000, 0x3FFFF}});

bool written_without_spaces(char32_t character);

// For comparing letters. Turkish's dotted and dotless i both give i, and Greek's final sigma gives
// the ordinary one.
char32_t fold_case(char32_t character);

bool is_capital(char32_t character);
std::string lower_case(std::string_view text);
// With its first character in upper case.
std::string capitalised(std::string_view text);

// Terminal columns: two for an East Asian character, and none for a combining mark.
int display_width(std::string_view text);

}  // namespace harken
