#pragma once

// The words that dictation knows in each language. They are in lower case, and each list has a
// space on each side of each word.

#include <span>
#include <string_view>

namespace harken {

struct SpokenSign {
  std::string_view spoken;
  std::string_view written;
  bool is_also_word = false;  // as "period" is, so that it needs more evidence to be a command
};

struct DictationVocabulary {
  std::string_view language;
  std::span<const SpokenSign> commands;  // the comma is first
  std::string_view fillers;

  // A command is a noun after an article, or before a word such as "of".
  std::string_view articles;
  std::string_view pronouns;  // the articles that can also end a clause
  std::string_view linking_words;
  // One that is also a word is a noun after these too, and across this many adjectives.
  std::string_view determiners;
  size_t adjectives_before_noun = 0;
  bool capitalises_nouns = false;
  // Before a subject, it ends a sentence after all, unless one of these began the noun's phrase.
  std::string_view subjects;
  std::string_view time_words;
  // Common words that begin a clause, and have a capital only at the start of a sentence.
  std::string_view clause_starters;

  // Within e-mail and web addresses.
  std::span<const SpokenSign> address_signs;
  // Words that show that an e-mail address is coming, and those that may stand just before it.
  std::string_view mail_words;
  std::string_view mail_introducers;

  // From zero, and from the first. English numbers have rules of their own.
  std::span<const std::string_view> cardinals;
  std::span<const std::string_view> ordinals;
  std::string_view larger_numbers;  // after which a cardinal is only part of a number
  std::string_view units;           // before which a number is written in digits
  std::string_view months;
};

std::span<const DictationVocabulary> dictation_vocabularies();
// Null for any other language.
const DictationVocabulary* find_vocabulary(std::string_view language);

}  // namespace harken
