#include "text/written_numbers.h"

#include <algorithm>
#include <array>

#include "text/spoken_numbers.h"
#include "text/unicode.h"

namespace harken {
namespace {

using PlainWords = std::span<const PlainWord>;

// Each reader below looks at the start of some words, and gives this if they are of its kind.
struct Written {
  std::string text;  // empty to leave the words as they are
  size_t words;
};

bool is_month(std::string_view word) {
  return is_among(word,
                  " january february march april may june july august september october november "
                  "december ");
}

// The words after the first `count`. None if punctuation parts them.
PlainWords after(PlainWords words, size_t count) {
  return count < words.size() && words[count].follows_on() ? words.subspan(count) : PlainWords();
}

bool begins_with(PlainWords words, std::string_view list) {
  return !words.empty() && is_among(words[0].text, list);
}

bool begins_with_unit(PlainWords words) { return !words.empty() && is_unit(words[0].text); }

std::optional<SpokenNumber> read_cardinal(PlainWords words, int64_t least, int64_t most) {
  const auto number = read_number(words);
  const bool fits = number && number->form == SpokenNumber::Form::cardinal &&
                    number->value >= least && number->value <= most;
  return fits ? number : std::nullopt;
}

std::string with_commas(int64_t value) {
  std::string digits = std::to_string(value);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, 1, ',');
  return digits;
}

std::string as_ordinal(int64_t value) {
  constexpr std::array kEndings{"th", "st", "nd", "rd"};
  return with_commas(value) + kEndings[value % 10 < 4 && value / 10 % 10 != 1 ? value % 10 : 0];
}

// Digits that are said one by one.
Written read_digits(PlainWords words) {
  Written digits{"", 0};
  for (PlainWords rest = words; !rest.empty(); rest = after(words, ++digits.words)) {
    const auto digit = read_cardinal(rest.first(1), 0, 9);
    if (!digit && rest[0].text != "oh") break;
    digits.text += std::to_string(digit ? digit->value : 0);
  }
  return digits;
}

// What follows "point": "two five" or "twenty-five".
Written read_fraction(PlainWords words) {
  const bool has_scale = words.size() > 1 && scale_of(words[1].text) > 0;
  const auto number =
      read_cardinal(words.first(std::min<size_t>(words.size(), has_scale ? 1 : 2)), 10, 99);
  return number ? Written{std::to_string(number->value), number->words} : read_digits(words);
}

// The end of a year or a time: "sixty five" or "oh five".
std::optional<Written> read_two_digits(PlainWords words, int most) {
  if (const auto number = read_cardinal(words, 10, most)) {
    return Written{std::to_string(number->value), number->words};
  }
  const auto digit = read_cardinal(after(words, 1), 1, 9);
  if (!digit || !begins_with(words, " oh o ")) return std::nullopt;
  return Written{std::to_string(100 + digit->value).substr(1), 2};
}

std::optional<Written> read_year(PlainWords words) {
  const auto century = read_cardinal(words, 13, 20);
  if (!century) return std::nullopt;
  const PlainWords rest = after(words, 1);
  const std::string start = std::to_string(century->value);
  if (const auto end = read_two_digits(rest, 99)) return Written{start + end->text, 1 + end->words};
  const auto decade = read_number(rest);
  if (!decade || decade->form != SpokenNumber::Form::decade || decade->value >= 100)
    return std::nullopt;
  return Written{start + std::to_string(decade->value) + "s", 2};
}

// "May 2, 1965" or "May 2nd". `is_capitalised` says that the first word is.
std::optional<Written> read_date(PlainWords words, bool is_capitalised) {
  const auto day = is_month(words[0].text) ? read_number(after(words, 1)) : std::nullopt;
  if (!day || day->value < 1 || day->value > 31 || read_year(after(words, 1))) return std::nullopt;
  const std::string month = capitalised(words[0].text) + " ";
  const size_t count = 1 + day->words;
  if (count < words.size() && (words[count].follows_on() || words[count].before == ", ")) {
    std::optional<Written> year = read_year(words.subspan(count));
    if (const auto number = read_cardinal(words.subspan(count), 1000, 2099)) {
      year = {std::to_string(number->value), number->words};
    }
    if (year) {
      return Written{month + std::to_string(day->value) + ", " + year->text, count + year->words};
    }
  }
  // "It may first rain", and "May one ask?"
  const bool is_ordinal = day->form == SpokenNumber::Form::ordinal;
  if (begins_with(words, " may march ") && !(is_capitalised && is_ordinal)) return std::nullopt;
  return Written{month + (is_ordinal ? as_ordinal(day->value) : std::to_string(day->value)), count};
}

std::optional<Written> read_time(PlainWords words, bool follows_preposition) {
  const auto hour = read_cardinal(words, 1, 12);
  if (!hour) return std::nullopt;
  const auto minutes = read_two_digits(after(words, 1), 59);
  const size_t count = 1 + (minutes ? minutes->words : 0);
  const PlainWords rest = after(words, count);
  const bool is_marked = begins_with(rest, " pm o'clock ") ||
                         (begins_with(rest, " am ") && !begins_with(after(rest, 1), " i ")) ||
                         (begins_with(rest, " a p ") && begins_with(rest.subspan(1), " m "));
  if (!is_marked && !(minutes && follows_preposition && !read_number(rest))) return std::nullopt;
  return Written{std::to_string(hour->value) + (minutes ? ":" + minutes->text : ""), count};
}

// Three digits or more. Those of a North American telephone number get its hyphens.
std::optional<Written> read_digit_string(PlainWords words) {
  Written first = read_digits(words);
  if (first.words < 3) return std::nullopt;
  Written all = first;
  while (all.words < std::min<size_t>(words.size(), 10) && words[all.words].before == ", ") {
    const Written group = read_digits(words.subspan(all.words));
    if (group.words < 2) break;
    all = {all.text + group.text, all.words + group.words};
  }
  if (all.text[0] < '2' || (all.words != 7 && all.words != 10)) return first;
  all.text.insert(all.words - 4, 1, '-');
  if (all.words == 10) all.text.insert(3, 1, '-');
  return all;
}

// "12.5%", "$3.50" or "2 million".
std::optional<Written> read_amount(PlainWords words, const SpokenNumber& number) {
  if (words[0].text == "a" && number.words == 2) return Written{"", 2};  // "half a million dollars"
  Written amount{with_commas(number.value), number.words};
  const std::string& last = words[number.words - 1].text;
  constexpr int64_t kMillion = 1'000'000;
  if (const int64_t scale = scale_of(last); scale >= kMillion && number.value < 1000 * scale) {
    amount.text = std::to_string(number.value / scale) + " " + last;
  } else if (number.value > 1000 && number.value < 2100 && number.value != 2000) {
    amount.text = std::to_string(number.value);  // it may be a year
  }
  bool needs_digits = number.value >= 10;
  PlainWords rest = after(words, amount.words);
  if (const Written fraction = read_fraction(after(rest, 1));
      begins_with(rest, " point ") && fraction.words > 0) {
    amount = {amount.text + "." + fraction.text, amount.words + 1 + fraction.words};
    needs_digits = true;
    rest = after(words, amount.words);
  }
  if (begins_with(rest, " percent ")) return Written{amount.text + "%", amount.words + 1};
  if (begins_with(rest, " per ") && begins_with(after(rest, 1), " cent ")) {
    return Written{amount.text + "%", amount.words + 2};
  }
  if (!rest.empty() && scale_of(rest[0].text) >= kMillion) {
    amount = {amount.text + " " + rest[0].text, amount.words + 1};
    rest = after(rest, 1);
  }
  if (begins_with(rest, " dollar dollars euro euros ")) {
    amount = {(rest[0].text[0] == 'd' ? "$" : "€") + amount.text, amount.words + 1};
    const size_t joint = begins_with(after(rest, 1), " and ") ? 2 : 1;
    const auto cents = read_cardinal(after(rest, joint), 1, 99);
    if (cents && begins_with(after(rest, joint + cents->words), " cent cents ")) {
      amount.text.append(".").append(std::to_string(100 + cents->value), 1);
      amount.words += joint + cents->words;
    }
    return amount;
  }
  return needs_digits ? amount : Written{"", amount.words};
}

std::optional<Written> read_single_number(PlainWords words) {
  const auto number = read_number(words);
  if (!number) return std::nullopt;
  // "Three thirty" may be a time, a price or a room.
  size_t count = number->words;
  while (const auto next = read_cardinal(after(words, count), 0, INT64_MAX)) count += next->words;
  if (count > number->words) return Written{"", count};
  if (number->form == SpokenNumber::Form::cardinal) return read_amount(words, *number);
  if (number->form == SpokenNumber::Form::decade) {
    const bool is_century = number->value >= 1300 && number->value <= 2000;
    return Written{is_century ? std::to_string(number->value) + "s" : "", count};
  }
  const PlainWords rest = after(words, count);
  const bool is_day = begins_with(rest, " of ") && rest.size() > 1 && is_month(rest[1].text);
  // "A thirty second delay", and "one thousandth"
  const bool is_clear =
      number->value >= 10 && words[count - 1].text != "second" && words[0].text != "one";
  return Written{is_day || is_clear ? as_ordinal(number->value) : "", count};
}

bool is_number(const PlainWord& word) { return read_number({&word, 1}) || scale_of(word.text) > 0; }

// In "between five hundred and two thousand", the first number ends before "and".
PlainWords lower_bound_of_range(PlainWords words) {
  const auto number = read_number(words);
  if (!number || begins_with(after(words, number->words), " and ")) return words;
  const auto joint = std::ranges::find(words.first(number->words), "and", &PlainWord::text);
  const auto count = static_cast<size_t>(joint - words.begin());
  return count < number->words ? words.first(count) : words;
}

// `earlier` is the word before them, and may be empty.
std::optional<Written> read_any(PlainWords words, std::string_view earlier, bool is_capitalised) {
  if (earlier == "between") words = lower_bound_of_range(words);
  for (const auto& written :
       {read_date(words, is_capitalised), read_time(words, is_among(earlier, " at till until ")),
        read_year(words), words[0].text == "oh" ? std::nullopt : read_digit_string(words)}) {
    if (written && !begins_with_unit(after(words, written->words))) return written;
  }
  return read_single_number(words);
}

// Whether the words round a number suggest that it has been misread.
bool is_doubtful(PlainWords words, size_t first, const Written& written) {
  const PlainWords own = words.subspan(first, written.words);
  // "Twenty first-time buyers"
  for (size_t i = first + 1; i < first + own.size() && i + 1 < words.size(); ++i) {
    const bool starts_compound = words[i].before == " " && words[i + 1].before == "-";
    if (starts_compound && !is_number(words[i + 1]) && !is_month(own[0].text)) return true;
  }
  if (first == 0 || !own[0].follows_on()) return false;
  const PlainWord& earlier = words[first - 1];
  // "Point five", and "one tenth"
  if (earlier.text == "point" || earlier.text == "one") return true;
  // "At one point two people left"
  if (earlier.text == "at" && written.text.starts_with("1.")) {
    return written.text.find_first_not_of(".0123456789") == std::string::npos;
  }
  // "Two or three hundred"
  return first > 1 && is_among(earlier.text, " or to ") &&
         read_cardinal(words.subspan(first - 2, 1), 1, 9) && own.size() > 1 &&
         scale_of(own[1].text) > 0;
}

}  // namespace

std::vector<TextEdit> number_edits(std::string_view text) {
  const std::vector<PlainWord> words = plain_words_of(text);
  std::vector<TextEdit> edits;
  for (size_t i = 0; i < words.size();) {
    const PlainWords rest = std::span(words).subspan(i);
    const std::optional<Written> written = read_any(
        rest, i > 0 ? std::string_view(words[i - 1].text) : "", is_capital(text[rest[0].first]));
    if (written && !written->text.empty() && !is_doubtful(words, i, *written)) {
      edits.push_back({rest[0].first, rest[written->words - 1].end, written->text});
    }
    i += written ? written->words : 1;
  }
  return edits;
}

bool is_unit(std::string_view word) {
  return is_among(
      word,
      " point percent per dollar dollars euro euros cents pounds seconds minutes hours "
      "days weeks months years times people feet miles meters thousand million billion ");
}

bool is_unfinished_number(std::string_view text) {
  const std::vector<PlainWord> words = plain_words_of(text);
  const auto is_part = [](const PlainWord& word) {
    return is_number(word) || is_among(word.text, " and or to oh point per dollars euros ");
  };
  return !words.empty() &&
         (is_number(words[0]) || is_month(words[0].text) ||
          begins_with(words, " a between point ")) &&
         std::all_of(words.begin() + 1, words.end(), is_part) &&
         text.find_first_of(".?!") == std::string_view::npos;
}

}  // namespace harken
