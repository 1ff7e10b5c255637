#include "text/unicode.h"

#include <algorithm>

namespace harken {
namespace {

// Characters that are alike, up to the next run's first.
struct Run {
  char32_t first;
  CharacterClass kind;
  int columns;
};

struct Cases {
  char32_t character;
  char32_t lower;
  char32_t capital;
};

#include "unicode_tables.inc"  // from cmake/unicode_tables.py

const Run& run_of(char32_t character) {
  return std::ranges::upper_bound(kRuns, character, {}, &Run::first)[-1];
}

Cases cases_of(char32_t character) {
  const Cases* found = std::ranges::lower_bound(kCases, character, {}, &Cases::character);
  const bool has_case = found != std::end(kCases) && found->character == character;
  return has_case ? *found : Cases{character, character, character};
}

}  // namespace

CharacterClass classify(char32_t character) { return run_of(character).kind; }

bool written_without_spaces(char32_t character) {
  return std::ranges::any_of(kUnspacedRanges, [character](auto range) {
    return range.first <= character && character <= range.second;
  });
}

char32_t fold_case(char32_t character) { return cases_of(cases_of(character).capital).lower; }

bool is_capital(char32_t character) { return cases_of(character).lower != character; }

std::string lower_case(std::string_view text) {
  std::string lower;
  while (!text.empty()) append_character(cases_of(take_character(text)).lower, lower);
  return lower;
}

std::string capitalised(std::string_view text) {
  std::string result;
  if (!text.empty()) append_character(cases_of(take_character(text)).capital, result);
  return result.append(text);
}

int display_width(std::string_view text) {
  int width = 0;
  while (!text.empty()) width += run_of(take_character(text)).columns;
  return width;
}

}  // namespace harken
