#include "text/utf8.h"

#include <algorithm>
#include <initializer_list>

namespace harken {
namespace {

struct Range {
  char32_t first;
  char32_t last;
};

bool within(char32_t character, std::initializer_list<Range> ranges) {
  return std::ranges::any_of(ranges, [character](Range range) {
    return range.first <= character && character <= range.last;
  });
}

bool is_ideographic(char32_t character) {
  return within(
      character,
      {{0x2E80, 0x312F}, {0x3190, 0x9FFF}, {0xF900, 0xFAFF}, {0xFF00, 0xFF60}, {0x20000, 0x3FFFF}});
}

}  // namespace

char32_t take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  if (lead < 0xC2 || lead > 0xF4) return kReplacementCharacter;
  int missing = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
  char32_t character = lead & (0x3F >> missing);
  // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
  int low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  int high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  for (; missing > 0; --missing, low = 0x80, high = 0xBF) {
    const int byte = text.empty() ? 0 : static_cast<unsigned char>(text.front());
    if (byte < low || byte > high) return kReplacementCharacter;
    character = character << 6 | (byte & 0x3F);
    text.remove_prefix(1);
  }
  return character;
}

std::string valid_utf8(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const std::string_view before = bytes;
    const bool broken = take_character(bytes) == kReplacementCharacter;
    text += broken ? "\xEF\xBF\xBD" : before.substr(0, before.size() - bytes.size());
  }
  return text;
}

std::string trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(kSpace) + 1));
}

bool written_without_spaces(char32_t character) {
  return is_ideographic(character) || within(character, {{0x0E00, 0x109F}, {0x1780, 0x17FF}});
}

int display_width(std::string_view text) {
  int width = 0;
  while (!text.empty()) {
    const char32_t character = take_character(text);
    if (within(character, {{0x0300, 0x036F}, {0x0E34, 0x0E3A}, {0x0E47, 0x0E4E}})) continue;
    const bool wide = is_ideographic(character) ||
                      within(character, {{0x3130, 0x318F}, {0xAC00, 0xD7A3}, {0x1F300, 0x1FAFF}});
    width += wide ? 2 : 1;
  }
  return width;
}

}  // namespace harken
