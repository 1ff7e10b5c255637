#include "families/parakeet/text_language.h"

#include <algorithm>
#include <array>

#include "audio/speech_map.h"
#include "text/unicode.h"
#include "text/words.h"

namespace harken {
namespace {

// A probability. A few words of a related language seldom reach it.
constexpr float kClearLanguage = 0.99F;

enum Alphabet { kLatin, kGreek, kCyrillic, kAlphabets };
using LetterCounts = std::array<int, kAlphabets>;

// Of one of the identifier's languages.
Alphabet alphabet_of(const Language& language) {
  const std::string& code = language.code;
  return code == "el" ? kGreek : code == "bg" || code == "ru" || code == "uk" ? kCyrillic : kLatin;
}

LetterCounts count_letters(std::string_view text) {
  LetterCounts counts{};
  while (!text.empty()) {
    const char32_t letter = take_character(text);
    if (classify(letter) != CharacterClass::letter) continue;
    ++counts[letter < U'Ͱ' || letter > U'ԯ' ? kLatin : letter < U'Ѐ' ? kGreek : kCyrillic];
  }
  return counts;
}

double mean_logprob(std::span<const TimedToken> tokens) {
  double sum = 0;
  for (const TimedToken& token : tokens) sum += token.logprob;
  return sum / static_cast<double>(tokens.size());
}

// The lowest mean of any run of tokens that takes that long to say.
double worst_stretch(std::span<const TimedToken> tokens, double seconds) {
  double worst = 0;
  for (size_t first = 0, end = 1; end <= tokens.size(); ++end) {
    for (; first + 1 < end && tokens[end - 1].time.end - tokens[first].time.start >= seconds;
         ++first) {
      worst = std::min(worst, mean_logprob(tokens.first(end).subspan(first)));
    }
  }
  return worst;
}

}  // namespace

std::string TextLanguage::text_of(std::span<const TimedToken> tokens) const {
  return recognizer_.tokenizer().decode(token_ids(tokens));
}

std::vector<float> TextLanguage::identify(const std::string& text,
                                          std::span<const Language> languages) const {
  std::vector<std::string_view> codes(languages.size());
  std::ranges::transform(languages, codes.begin(), &Language::code);
  return identifier_->probabilities(text, codes);
}

std::vector<float> TextLanguage::probabilities(std::span<const TimedToken> tokens) const {
  const std::vector<Language>& languages = recognizer_.settings().languages;
  if (!identifier_) return {};
  return tokens.empty() ? std::vector<float>(languages.size())
                        : identify(text_of(tokens), languages);
}

const Language* TextLanguage::clear_language(std::span<const TimedToken> tokens) const {
  if (!identifier_ || speaking_time(text_of(tokens)) < kLongWord) return nullptr;
  const std::vector<float> shares = probabilities(tokens);
  const auto likeliest = std::ranges::max_element(shares);
  return *likeliest < kClearLanguage
             ? nullptr
             : &recognizer_.settings().languages[likeliest - shares.begin()];
}

std::vector<int> TextLanguage::wrong_tokens(std::span<const TimedToken> tokens,
                                            const Language& usual) const {
  if (!identifier_) return {};
  const std::string text = text_of(tokens);
  const LetterCounts letters = count_letters(text);
  // Among several of the call's languages, a phrase may have its own script, but a word may not.
  std::array<bool, kAlphabets> is_allowed{};
  for (const Language& language : recognizer_.settings().languages) {
    constexpr int kPhraseLetters = 12;
    is_allowed[alphabet_of(language)] |= letters[alphabet_of(language)] >= kPhraseLetters;
  }
  is_allowed[alphabet_of(usual)] = true;
  const auto breaks_rule = [&](const LetterCounts& counts, bool allows_names) {
    return (!is_allowed[kGreek] && counts[kGreek] > 0) ||
           (!is_allowed[kCyrillic] && counts[kCyrillic] > 0) ||
           (!is_allowed[kLatin] &&
            counts[kLatin] > (allows_names ? counts[kGreek] + counts[kCyrillic] : 0));
  };
  if (!breaks_rule(letters, true)) return {};
  std::vector<int> wrong;
  for (int token = 0; token < recognizer_.tokenizer().size(); ++token) {
    if (breaks_rule(count_letters(recognizer_.tokenizer().bytes(token)), false))
      wrong.push_back(token);
  }
  return wrong;
}

bool TextLanguage::writes(const Language& language) const {
  return language.code != "el" || recognizer_.tokenizer().find("ς");
}

Doubt TextLanguage::doubt(std::span<const TimedToken> tokens) const {
  // Mean log-probabilities, set on tuning speech. Below the first lie all of 290 clips in
  // languages that it does not know, and 4% of those in its own. They seldom come out as English,
  // which therefore has the second. Below the third, most words are wrong in any language.
  constexpr double kUnsure = -0.13;
  constexpr double kUnsureInEnglish = -0.2;
  constexpr double kNonsense = -0.5;
  if (!identifier_ || tokens.empty()) return {};
  const std::string text = text_of(tokens);
  const std::vector<Language>& known = recognizer_.model().bundle().manifest().languages;
  const std::vector<float> shares = identify(text, known);
  const auto likeliest = std::ranges::max_element(shares);
  const Language& language = known[likeliest - shares.begin()];

  Doubt doubt;
  if (*likeliest >= kClearLanguage &&
      !std::ranges::count(recognizer_.settings().languages, language.code, &Language::code)) {
    doubt.warning = "parakeet cannot be held to a language; turbo can";
  } else if (!writes(language)) {
    doubt.warning = "parakeet lacks a letter of Greek; turbo has it";
  }
  doubt.is_unfit = !doubt.warning.empty() || identifier_->spells_out_number(text, language.code);

  const double mean = mean_logprob(tokens);
  // A foreign sentence would hardly lower the mean of a long window.
  doubt.is_unsure = mean < (language.code == "en" ? kUnsureInEnglish : kUnsure) ||
                    worst_stretch(tokens, 2 * kPhrase) < kNonsense;
  doubt.is_nonsense = mean < kNonsense;
  if (doubt.is_unsure)
    doubt.warning = "parakeet is unsure, and may not know the language; turbo may";
  return doubt;
}

}  // namespace harken
