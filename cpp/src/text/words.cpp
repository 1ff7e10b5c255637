#include "text/words.h"

#include <algorithm>
#include <array>

#include "text/unicode.h"

namespace harken {
namespace {

std::string_view without_closing_marks(std::string_view text) {
  // German closes with the marks that open in English and French, and French spaces its own.
  constexpr auto kMarks =
      std::to_array<std::string_view>({"\"", "'", "”", "’", "“", "‘", " »", "\u00A0»", "»", "«",
                                       ")", "]", "）", "］", "」", "』", "】", "》"});
  while (true) {
    const auto mark =
        std::ranges::find_if(kMarks, [text](std::string_view end) { return text.ends_with(end); });
    if (mark == kMarks.end()) return text;
    text.remove_suffix(mark->size());
  }
}

// "J." and "U.S.", but not the pronoun.
bool is_initials(std::string_view word) {
  if (word == "I.") return false;
  while (!word.empty()) {
    const char32_t letter = take_character(word);
    if (!is_capital(letter) || !word.starts_with('.')) return false;
    word.remove_prefix(word.starts_with(".-") ? 2 : 1);
  }
  return true;
}

bool is_listed(std::string_view spaced_words, std::string_view word) {
  return spaced_words.find(std::string(" ").append(word) + ' ') != std::string_view::npos;
}

// Only those that seldom end a sentence, and that a capital or a digit may follow.
bool ends_with_abbreviation(std::string_view text) {
  // They may also have a capital first. In capitals, most are names, such as "VS" and "CA".
  constexpr std::string_view kInLowerCase =
      " mr. mrs. dr. e.g. i.e. vs. nr. bzw. ca. d.h. vgl. ggf. inkl. evtl. sog. "
      "sr. sra. srta. avda. pág. mme. mlle. cf. dott. dhr. mevr. bijv. ul. św. np. např. tzv. "
      "ул. проф. т.е. напр. вул. κ. د. डॉ. ";
  constexpr std::string_view kOnlyAsWritten = " Ms. St. Prof. Dra. Hr. Sig. Ing. Mgr. z. z.B. ";
  for (const std::string_view opening : {" ", "(", "[", "\"", "“", "‘"}) {
    const size_t at = text.rfind(opening);
    if (at != std::string_view::npos) text.remove_prefix(at + opening.size());
  }
  const std::string lower = lower_case(text);
  return is_initials(text) || is_listed(kOnlyAsWritten, text) ||
         (is_listed(kInLowerCase, lower) && (text == lower || text == capitalised(lower)));
}

// "am 29." Every noun has a capital, so only an article before it or a month after it shows it.
bool ends_with_german_ordinal(std::string_view text, std::string_view next) {
  constexpr std::string_view kArticles = " am im vom zum zur beim der die das dem den des ";
  constexpr std::string_view kMonths =
      " Januar Jänner Februar März April Mai Juni Juli August September Oktober November Dezember ";
  const size_t number = text.rfind(' ') + 1;
  const size_t digits = text.size() - 1 - number;
  if (!text.ends_with('.') || digits == 0 ||
      text.find_first_not_of("0123456789", number) != number + digits) {
    return false;
  }
  if (digits <= 2 && is_listed(kMonths, next.substr(0, next.find_first_of(" ,.?!")))) return true;
  text = text.substr(0, std::max<size_t>(number, 1) - 1);
  return is_listed(kArticles, lower_case(text.substr(text.rfind(' ') + 1)));
}

}  // namespace

bool starts_character(const Tokenizer& tokenizer, int token) {
  const std::string_view bytes = tokenizer.bytes(token);
  return bytes.empty() || !is_continuation(bytes.front());
}

bool may_be_spelt(const Tokenizer& tokenizer, int token) {
  std::string_view rest = tokenizer.bytes(token);
  if (rest.empty()) return false;
  const char32_t first = take_character(rest);
  return classify(first) == CharacterClass::number || is_capital(first);
}

bool ends_sentence(std::string_view text, std::string_view next) {
  constexpr std::array<std::string_view, 8> kStops{".", "?", "!", "。", "？", "！", "।", "؟"};
  text = without_closing_marks(text);
  const auto ends_with = [text](std::string_view ending) { return text.ends_with(ending); };
  if (!std::ranges::any_of(kStops, ends_with)) return false;
  const std::string following = trimmed(next);
  const bool goes_on = text.ends_with('.') && following == lower_case(following) &&
                       following != capitalised(following);
  return !goes_on && !ends_with_abbreviation(text) && !ends_with_german_ordinal(text, following);
}

bool starts_word(char32_t previous, char32_t character) {
  const CharacterClass kind = classify(character);
  return kind == CharacterClass::space ||
         ((written_without_spaces(character) || written_without_spaces(previous)) &&
          kind != CharacterClass::other && kind != CharacterClass::mark);
}

std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words;
  for (std::string_view rest = text;
       !rest.empty() && classify(take_last_character(rest)) == CharacterClass::space;)
    text = rest;
  char32_t previous = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const char32_t character = take_character(rest);
    const CharacterClass before = classify(previous);
    const bool is_begun =
        before == CharacterClass::space || (before == CharacterClass::opening && character != ' ');
    if (words.empty() || (!is_begun && starts_word(previous, character))) words.emplace_back();
    append_character(previous = character, words.back());
  }
  return words;
}

std::string_view space_between(std::string_view before, std::string_view after) {
  // These are used in scripts with and without spaces alike.
  constexpr std::u32string_view kSharedMarks = U"\"'“”‘’…";
  if (before.empty() || after.empty() || after.find_first_of(".,!?:;%)]") == 0) return "";
  for (const bool is_before : {true, false}) {
    std::string_view rest = is_before ? before : after;
    char32_t nearest = 0;
    do {
      nearest = is_before ? take_last_character(rest) : take_character(rest);
    } while (!rest.empty() && kSharedMarks.find(nearest) != std::u32string_view::npos);
    if (written_without_spaces(nearest) || classify(nearest) == CharacterClass::space) return "";
  }
  return " ";
}

double speaking_time(std::string_view text) {
  constexpr double kLetter = 0.05;  // seconds; a wide character is a syllable of about three
  constexpr double kSpelt = 0.5;    // seconds for a digit, a sign, or a letter that is said by name
  double seconds = 0;
  for (char32_t previous = 0; !text.empty();) {
    const std::string_view from = text;
    const char32_t character = take_character(text);
    const CharacterClass kind = classify(character);
    std::string_view rest = text;
    const bool is_among_capitals =
        is_capital(previous) || (!rest.empty() && is_capital(take_character(rest)));
    if ((is_capital(character) && is_among_capitals) || kind == CharacterClass::number ||
        std::u32string_view(U"%$€£¥&@+=°").find(character) != std::u32string_view::npos) {
      seconds += kSpelt;
    } else if (is_spoken(kind) || character == kReplacementCharacter) {
      seconds += kLetter * (display_width(from.substr(0, from.size() - text.size())) > 1 ? 3 : 1);
    }
    previous = character;
  }
  return seconds;
}

std::u32string spelling(std::string_view text) {
  std::u32string letters;
  for (std::string_view rest = text; !rest.empty();) {
    const char32_t character = take_character(rest);
    if (is_spoken(classify(character))) letters += fold_case(character);
  }
  return letters;
}

std::vector<WordSpan> split_words(const Tokenizer& tokenizer, std::span<const int> tokens) {
  std::vector<WordSpan> words;
  const auto is_silent = [](const WordSpan& word) { return word.first_spoken == word.end_spoken; };
  char32_t previous = 0;
  for (int first = 0, end = 0; first < std::ssize(tokens); first = end) {
    for (++end; end < std::ssize(tokens) && !starts_character(tokenizer, tokens[end]);) ++end;
    const std::string text = tokenizer.decode(tokens.subspan(first, end - first));

    bool breaks = false;
    bool spoken = false;
    for (std::string_view rest = text; !rest.empty();) {
      const bool leading = rest.size() == text.size();
      const char32_t character = take_character(rest);
      if (leading) breaks = starts_word(previous, character);
      spoken |= is_spoken(classify(character));
      previous = character;
    }

    // Punctuation alone is no word: it opens the next one.
    if (words.empty() || (breaks && !is_silent(words.back()))) {
      words.push_back({first, end, first, first});
    }
    WordSpan& word = words.back();
    word.end = end;
    if (spoken && is_silent(word)) word.first_spoken = first;
    if (spoken) word.end_spoken = end;
  }

  if (!words.empty() && is_silent(words.back())) {
    if (words.size() == 1) return {{0, words[0].end, 0, words[0].end}};
    words[words.size() - 2].end = words.back().end;
    words.pop_back();
  }
  return words;
}

}  // namespace harken
