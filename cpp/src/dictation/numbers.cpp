#include "dictation/numbers.h"

#include <algorithm>
#include <optional>
#include <string>

#include "dictation/vocabulary.h"
#include "text/plain_words.h"
#include "text/spoken_numbers.h"
#include "text/written_numbers.h"

namespace harken {
namespace {

using WordRange = std::span<const PlainWord>;

// Digits that were said or written together.
struct DigitGroup {
  std::string digits;
  size_t words = 1;
};

std::optional<DigitGroup> read_plain_group(WordRange words) {
  const std::string& word = words[0].text;
  if (is_numeral(word)) return DigitGroup{word};
  if (word == "oh" || word == "o") return DigitGroup{"0"};
  for (const size_t count : {std::min<size_t>(words.size(), 2), size_t{1}}) {
    const auto number = read_number(words.first(count));
    if (number && number->form == SpokenNumber::Form::cardinal && number->value < 1000 &&
        word != "a") {
      return DigitGroup{std::to_string(number->value), number->words};
    }
  }
  return std::nullopt;
}

std::optional<DigitGroup> read_group(WordRange words) {
  if (!is_among(words[0].text, " double triple ")) return read_plain_group(words);
  const auto digit = words.size() > 1 ? read_plain_group(words.subspan(1, 1)) : std::nullopt;
  if (!digit || digit->digits.size() != 1) return std::nullopt;
  return DigitGroup{std::string(words[0].text == "double" ? 2 : 3, digit->digits[0]), 2};
}

struct DigitRun {
  std::vector<std::string> groups;
  size_t words = 0;
  bool has_commas = false;
  bool has_number_words = false;
};

DigitRun read_run(WordRange words) {
  DigitRun run;
  while (run.words < words.size()) {
    const PlainWord& next = words[run.words];
    const bool has_comma = run.words > 0 && next.before == ", ";
    const auto group = read_group(words.subspan(run.words));
    if (!group || (run.words > 0 && !next.follows_on() && !has_comma)) break;
    run.groups.push_back(group->digits);
    run.words += group->words;
    run.has_commas |= has_comma;
    run.has_number_words |= !is_numeral(next.text);
  }
  return run;
}

// Empty if it is none. Those of North America get its hyphens.
std::string as_telephone_number(const DigitRun& run) {
  std::string digits;
  size_t pairs = 0;
  for (const std::string& group : run.groups) {
    digits += group;
    pairs += group.size() == 2 && group[0] != group[1] ? 1 : 0;
  }
  // Lists, years and counting.
  const bool is_list = (run.has_commas && pairs > 0) || 2 * pairs > run.groups.size() ||
                       std::string_view("012345678910").find(digits) != std::string_view::npos;
  const bool is_written = !run.has_commas && !run.has_number_words;
  if (is_list || (is_written && (run.groups.size() > 1 || digits.size() != 10))) return {};
  if (digits[0] == '0') return digits.size() >= 7 ? digits : "";
  const size_t size = digits.size();
  if (digits[0] == '1' ? size != 11 : size != 7 && size != 10) return {};
  if (digits.ends_with("00000")) return {};
  for (const size_t from_end : {4, 7, 10}) {
    if (from_end < size) digits.insert(size - from_end, 1, '-');
  }
  return digits;
}

// "5/27/66", in the order in which it was said. Empty if it is none.
std::string as_date(const DigitRun& run, bool is_announced) {
  const std::vector<std::string>& groups = run.groups;
  if (groups.size() < 3 || groups[0].size() > 2 || groups[1].size() > 2) return {};
  if (!run.has_commas && !run.has_number_words) return {};
  std::string year;
  for (const std::string& group : std::span(groups).subspan(2)) year += group;
  const bool has_century = year.size() == 4 && (year.starts_with("19") || year.starts_with("20"));
  const bool is_short_year = year.size() == 2 && (groups.size() == 3 || year[0] == '0');
  const auto [lesser, greater] = std::minmax({std::stoi(groups[0]), std::stoi(groups[1])});
  if (!(has_century || is_short_year) || lesser < 1 || lesser > 12 || greater > 31) return {};
  // "Five, ten, twenty", and "one two oh five"
  if (!is_announced && !has_century && (year <= "31" || (run.has_commas && year[1] == '0')))
    return {};
  return groups[0] + "/" + groups[1] + "/" + year;
}

bool announces_date(WordRange earlier) {
  const auto is_cue = [](const PlainWord& word) {
    return is_among(word.text, " born birth birthday date dated due expires ");
  };
  return std::ranges::any_of(earlier.last(std::min<size_t>(earlier.size(), 3)), is_cue);
}

std::vector<TextEdit> english_edits(std::string_view text, WordRange words) {
  std::vector<TextEdit> edits;
  for (size_t i = 0, count = 0; i < words.size(); i += std::max<size_t>(count, 1)) {
    const DigitRun run = read_run(words.subspan(i));
    count = run.words;
    if (count == 0) continue;
    const size_t first = words[i].first;
    const size_t end = words[i + count - 1].end;
    const WordRange rest = words.subspan(i + count);
    // As in "$5", "1,234,567" or "3.14"
    const bool is_attached =
        (first > 0 && !words[i].before.ends_with(' ') && !words[i].before.ends_with('\n')) ||
        text.substr(end).starts_with('%') ||
        (!rest.empty() && rest[0].before.find_first_of(" \n") == text.npos);
    const bool is_amount =
        (!rest.empty() && rest[0].follows_on() && is_unit(rest[0].text)) ||
        (i > 0 && words[i].follows_on() && is_among(words[i - 1].text, " point thousand million "));
    if (is_attached || is_amount) continue;
    std::string written;
    const bool is_announced = announces_date(words.first(i));
    if (is_announced || count == words.size() || (i > 0 && words[i - 1].text == "on"))
      written = as_date(run, is_announced);
    if (written.empty()) written = as_telephone_number(run);
    if (!written.empty()) edits.push_back({first, end, std::move(written)});
  }
  return edits;
}

// The longest with which the words begin.
std::optional<DigitGroup> read_small_number(WordRange words,
                                            const DictationVocabulary& vocabulary) {
  if (words.empty()) return std::nullopt;
  if (is_numeral(words[0].text)) return DigitGroup{words[0].text};
  std::optional<DigitGroup> number;
  for (size_t value = 0; value < vocabulary.cardinals.size(); ++value) {
    if (const size_t count = match_phrase(words, vocabulary.cardinals[value])) {
      number = {std::to_string(value), count};
    }
  }
  return number;
}

// The words after the first `count`. None unless a plain space comes between.
WordRange following(WordRange words, size_t count) {
  return count < words.size() && words[count].before == " " ? words.subspan(count) : WordRange();
}

std::optional<DigitGroup> read_foreign_number(WordRange words,
                                              const DictationVocabulary& vocabulary) {
  const auto begins = [](WordRange range, std::string_view list) {
    return !range.empty() && is_among(range[0].text, list);
  };
  for (size_t i = 0; i < vocabulary.ordinals.size(); ++i) {
    const std::string_view stem = vocabulary.ordinals[i];
    const bool is_ordinal =
        words[0].text.starts_with(stem) && words[0].text.size() <= stem.size() + 1;
    if (is_ordinal && begins(following(words, 1), vocabulary.months)) {
      return DigitGroup{std::to_string(i + 1) + "."};
    }
  }
  std::optional<DigitGroup> number = read_small_number(words, vocabulary);
  if (!number) return std::nullopt;
  const WordRange rest = following(words, number->words);
  if (!rest.empty() && rest[0].text == vocabulary.commands.front().spoken) {
    DigitGroup decimal{number->digits + ",", number->words + 1};
    while (const auto digits = read_small_number(following(words, decimal.words), vocabulary)) {
      decimal = {decimal.digits + digits->digits, decimal.words + digits->words};
    }
    return decimal.digits.ends_with(',') ? std::nullopt : std::optional(decimal);
  }
  const WordRange month = begins(rest, vocabulary.linking_words) ? following(rest, 1) : rest;
  const bool is_day = begins(month, vocabulary.months) && !begins(words, vocabulary.articles);
  return is_day || begins(rest, vocabulary.units) ? number : std::nullopt;
}

}  // namespace

bool has_unchecked_digits(std::string_view text) {
  constexpr size_t kLongString = 6;
  const std::vector<PlainWord> words = plain_words_of(text);
  for (size_t i = 0, count = 0; i < words.size(); i += std::max<size_t>(count, 1)) {
    const DigitRun run = read_run(std::span(words).subspan(i));
    count = run.words;
    size_t digits = 0;
    for (const std::string& group : run.groups) digits += group.size();
    const bool is_digit_string = run.groups.size() == 1 || run.groups.size() >= kLongString;
    if (is_digit_string && digits >= kLongString && digits != 7 && digits != 10) return true;
  }
  return false;
}

std::vector<TextEdit> dictated_number_edits(std::string_view text, std::string_view language) {
  const std::vector<PlainWord> words = plain_words_of(text);
  if (language == "en") return english_edits(text, words);
  const DictationVocabulary* vocabulary = find_vocabulary(language);
  std::vector<TextEdit> edits;
  for (size_t i = 0; vocabulary && i < words.size(); ++i) {
    if (i > 0 && (!words[i].before.ends_with(' ') ||
                  is_among(words[i - 1].text, vocabulary->larger_numbers))) {
      continue;
    }
    const auto number = read_foreign_number(std::span(words).subspan(i), *vocabulary);
    if (!number || number->digits == words[i].text) continue;
    edits.push_back({words[i].first, words[i + number->words - 1].end, number->digits});
    i += number->words - 1;
  }
  return edits;
}

}  // namespace harken
