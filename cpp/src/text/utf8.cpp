#include "text/utf8.h"

#include <algorithm>
#include <array>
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

// Combining marks that stand over or under their letter, and invisible characters.
bool takes_no_column(char32_t c) {
  return c >= 0x0300 &&
         (within(c, {{0x0300, 0x036F}, {0x0483, 0x0487}}) ||  // Latin, Greek and Cyrillic
          within(c, {{0x0591, 0x05BD}, {0x05BF, 0x05BF}, {0x05C1, 0x05C2}}) ||  // Hebrew
          within(c, {{0x05C4, 0x05C5}, {0x05C7, 0x05C7}}) ||
          within(c, {{0x0610, 0x061A}, {0x064B, 0x065F}, {0x0670, 0x0670}}) ||  // Arabic
          within(c, {{0x06D6, 0x06DC}, {0x06DF, 0x06E4}, {0x06E7, 0x06E8}, {0x06EA, 0x06ED}}) ||
          within(c, {{0x0900, 0x0902}, {0x093A, 0x093A}, {0x093C, 0x093C}}) ||  // Devanagari
          within(c, {{0x0941, 0x0948}, {0x094D, 0x094D}, {0x0951, 0x0957}, {0x0962, 0x0963}}) ||
          within(c, {{0x0E31, 0x0E31}, {0x0E34, 0x0E3A}, {0x0E47, 0x0E4E}}) ||  // Thai
          within(c, {{0x200B, 0x200F}, {0x3099, 0x309A}, {0xFE00, 0xFE0F}}));
}

// Capitals from `first` to `last`, whose small letters start at `lower`. Where that is the next
// character, capitals and small letters alternate.
struct Capitals {
  char32_t first;
  char32_t last;
  char32_t lower;
};
constexpr auto kCapitals = std::to_array<Capitals>({
    {0x0041, 0x005A, 0x0061}, {0x00C0, 0x00D6, 0x00E0}, {0x00D8, 0x00DE, 0x00F8},  // Latin
    {0x0100, 0x012E, 0x0101}, {0x0130, 0x0130, 0x0069}, {0x0131, 0x0131, 0x0069},
    {0x0132, 0x0136, 0x0133}, {0x0139, 0x0147, 0x013A}, {0x014A, 0x0176, 0x014B},
    {0x0178, 0x0178, 0x00FF}, {0x0179, 0x017D, 0x017A}, {0x0181, 0x0181, 0x0253},
    {0x0186, 0x0186, 0x0254}, {0x018A, 0x018A, 0x0257}, {0x018F, 0x018F, 0x0259},
    {0x0190, 0x0190, 0x025B}, {0x0198, 0x0198, 0x0199}, {0x01A0, 0x01A4, 0x01A1},
    {0x01AF, 0x01AF, 0x01B0}, {0x01B3, 0x01B5, 0x01B4}, {0x01CD, 0x01DB, 0x01CE},
    {0x01F8, 0x021E, 0x01F9}, {0x1E00, 0x1E94, 0x1E01}, {0x1EA0, 0x1EFE, 0x1EA1},
    {0x0386, 0x0386, 0x03AC}, {0x0388, 0x038A, 0x03AD}, {0x038C, 0x038C, 0x03CC},  // Greek
    {0x038E, 0x038F, 0x03CD}, {0x0391, 0x03A1, 0x03B1}, {0x03A3, 0x03AB, 0x03C3},
    {0x03C2, 0x03C2, 0x03C3}, {0x0400, 0x040F, 0x0450}, {0x0410, 0x042F, 0x0430},
    {0x0460, 0x0480, 0x0461},  // Cyrillic
    {0x048A, 0x04BE, 0x048B}, {0x04C1, 0x04CD, 0x04C2}, {0x04D0, 0x052E, 0x04D1},
    {0x0531, 0x0556, 0x0561},  // Armenian
});

void append_character(char32_t character, std::string& text) {
  const int trailing = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  constexpr std::array<char32_t, 4> kLeads{0, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(kLeads[trailing] | character >> 6 * trailing);
  for (int i = trailing - 1; i >= 0; --i)
    text += static_cast<char>(0x80 | (character >> 6 * i & 0x3F));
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

bool written_without_spaces(char32_t character) {
  return is_ideographic(character) || within(character, {{0x0E00, 0x109F}, {0x1780, 0x17FF}});
}

char32_t fold_case(char32_t character) {
  for (const auto& [first, last, lower] : kCapitals) {
    if (character < first || character > last) continue;
    const bool is_small = lower == first + 1 && (character - first) % 2 == 1;
    return is_small ? character : lower + (character - first);
  }
  return character;
}

std::string lower_case(std::string_view text) {
  std::string lower;
  while (!text.empty()) {
    const char32_t character = take_character(text);
    // `fold_case` also changes these two small letters.
    const bool is_small = character == U'\u0131' || character == U'\u03C2';
    append_character(is_small ? character : fold_case(character), lower);
  }
  return lower;
}

std::string capitalised(std::string_view text) {
  if (text.empty()) return {};
  const char32_t initial = take_character(text);
  const auto range = std::ranges::find_if(kCapitals, [initial](const Capitals& capitals) {
    const char32_t capital = initial - capitals.lower + capitals.first;
    return capital >= capitals.first && capital <= capitals.last && fold_case(capital) == initial;
  });
  std::string result;
  append_character(range == std::end(kCapitals) ? initial : initial - range->lower + range->first,
                   result);
  return result.append(text);
}

int count_characters(std::string_view text) {
  return static_cast<int>(text.size() - std::ranges::count_if(text, is_continuation));
}

int display_width(std::string_view text) {
  int width = 0;
  while (!text.empty()) {
    const char32_t character = take_character(text);
    if (takes_no_column(character)) continue;
    const bool wide = is_ideographic(character) ||
                      within(character, {{0x3130, 0x318F}, {0xAC00, 0xD7A3}, {0x1F300, 0x1FAFF}});
    width += wide ? 2 : 1;
  }
  return width;
}

}  // namespace harken
