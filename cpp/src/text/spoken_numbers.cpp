#include "text/spoken_numbers.h"

#include <algorithm>
#include <array>

namespace harken {
namespace {

using Form = SpokenNumber::Form;

struct NumberWord {
  int64_t value;
  std::string_view cardinal;
  std::string_view ordinal;
  std::string_view decade;
};

constexpr auto kNumberWords = std::to_array<NumberWord>({
    {0, "zero"},
    {1, "one", "first"},
    {2, "two", "second"},
    {3, "three", "third"},
    {4, "four", "fourth"},
    {5, "five", "fifth"},
    {6, "six", "sixth"},
    {7, "seven", "seventh"},
    {8, "eight", "eighth"},
    {9, "nine", "ninth"},
    {10, "ten", "tenth"},
    {11, "eleven", "eleventh"},
    {12, "twelve", "twelfth"},
    {13, "thirteen", "thirteenth"},
    {14, "fourteen", "fourteenth"},
    {15, "fifteen", "fifteenth"},
    {16, "sixteen", "sixteenth"},
    {17, "seventeen", "seventeenth"},
    {18, "eighteen", "eighteenth"},
    {19, "nineteen", "nineteenth"},
    {20, "twenty", "twentieth", "twenties"},
    {30, "thirty", "thirtieth", "thirties"},
    {40, "forty", "fortieth", "forties"},
    {50, "fifty", "fiftieth", "fifties"},
    {60, "sixty", "sixtieth", "sixties"},
    {70, "seventy", "seventieth", "seventies"},
    {80, "eighty", "eightieth", "eighties"},
    {90, "ninety", "ninetieth", "nineties"},
    {100, "hundred", "hundredth", "hundreds"},
    {1'000, "thousand", "thousandth", "thousands"},
    {1'000'000, "million", "millionth"},
    {1'000'000'000, "billion"},
    {1'000'000'000'000, "trillion"},
});

std::optional<SpokenNumber> look_up(std::string_view word) {
  for (const NumberWord& each : kNumberWords) {
    if (word == each.cardinal) return SpokenNumber{each.value, 1, Form::cardinal};
    if (word == each.ordinal) return SpokenNumber{each.value, 1, Form::ordinal};
    if (word == each.decade) return SpokenNumber{each.value, 1, Form::decade};
  }
  return std::nullopt;
}

// The word at that place, if it can go on from a number in the words before it.
std::optional<SpokenNumber> next_part(std::span<const PlainWord> words,
                                      const SpokenNumber& so_far) {
  const bool can_follow = so_far.form == Form::cardinal && so_far.words < words.size() &&
                          words[so_far.words].follows_on();
  return can_follow ? look_up(words[so_far.words].text) : std::nullopt;
}

std::optional<SpokenNumber> read_below_hundred(std::span<const PlainWord> words) {
  std::optional<SpokenNumber> number = look_up(words[0].text);
  if (words[0].text == "a") {
    const auto scale = next_part(words, {1, 1});
    if (scale && scale->value >= 100 && scale->form == Form::cardinal) return SpokenNumber{1, 1};
  }
  if (!number || number->value >= 100) return std::nullopt;
  const auto units = next_part(words, *number);
  if (number->value >= 20 && units && units->value > 0 && units->value < 10) {
    return SpokenNumber{number->value + units->value, 2, units->form};
  }
  return number;
}

// It has no scale word of `limit` or more.
// NOLINTNEXTLINE(misc-no-recursion): each level has a lower limit
std::optional<SpokenNumber> read_below(std::span<const PlainWord> words, int64_t limit) {
  std::optional<SpokenNumber> number = read_below_hundred(words);
  for (int64_t last_scale = 0; number && number->value > 0;) {
    const auto scale = next_part(words, *number);
    if (!scale || scale->value < 100 || scale->value <= last_scale || scale->value >= limit ||
        number->value >= 1000) {
      break;
    }
    last_scale = scale->value;
    number = {number->value * scale->value, number->words + 1, scale->form};

    std::span<const PlainWord> rest = words.subspan(number->words);
    const bool has_and = !rest.empty() && rest[0].follows_on() && rest[0].text == "and";
    rest = rest.subspan(has_and ? 1 : 0);
    if (scale->form != Form::cardinal || rest.empty() || !rest[0].follows_on()) break;
    const auto lesser = read_below(rest, scale->value);
    if (!lesser || lesser->value == 0 || lesser->value >= scale->value) continue;
    // In "one hundred and two hundred", a second number begins.
    const auto after = next_part(rest, *lesser);
    const bool has_own_scale = after && (after->value == scale->value ||
                                         (after->value > scale->value && scale->value > 100));
    if (rest[0].text == "a" || has_own_scale) break;
    number = {number->value + lesser->value, number->words + (has_and ? 1 : 0) + lesser->words,
              lesser->form};
  }
  return number;
}

}  // namespace

std::optional<SpokenNumber> read_number(std::span<const PlainWord> words) {
  return words.empty() ? std::nullopt : read_below(words, INT64_MAX);
}

int64_t scale_of(std::string_view word) {
  const std::optional<SpokenNumber> number = look_up(word);
  return number && number->value >= 100 && number->form == Form::cardinal ? number->value : 0;
}

}  // namespace harken
