#include "text/utf8.h"

#include <algorithm>
#include <array>
#include <initializer_list>

namespace harken {

void append_character(char32_t character, std::string& text) {
  const int trailing = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  constexpr std::array<char32_t, 4> kLeads{0, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(kLeads[trailing] | character >> 6 * trailing);
  for (int i = trailing - 1; i >= 0; --i)
    text += static_cast<char>(0x80 | (character >> 6 * i & 0x3F));
}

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

char32_t take_last_character(std::string_view& text) {
  size_t start = text.size() - 1;
  while (start > 0 && is_continuation(text[start])) --start;
  std::string_view last = text.substr(start);
  text.remove_suffix(last.size());
  return take_character(last);
}

std::string valid_utf8(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const std::string_view before = bytes;
    const bool broken = take_character(bytes) == kReplacementCharacter;
    text += broken ? kReplacementText : before.substr(0, before.size() - bytes.size());
  }
  return text;
}

std::string trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(kSpace) + 1));
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  for (size_t first = 0, end = 0; first < text.size(); first = end + 1) {
    end = std::min(text.find_first_of(separators, first), text.size());
    std::string part = trimmed(text.substr(first, end - first));
    if (!part.empty()) parts.push_back(std::move(part));
  }
  return parts;
}

int count_characters(std::string_view text) {
  return static_cast<int>(text.size() - std::ranges::count_if(text, is_continuation));
}

}  // namespace harken
