#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dictation/vocabulary.h"
#include "text/plain_words.h"
#include "text/term_trie.h"

namespace harken {

inline constexpr std::u32string_view kOpeningMarks = U"([“„«¿¡";

// Words that stand for something else in a dictated text.
struct Command {
  enum class Kind {
    filler,
    closing,  // marks and line breaks, which follow the last word without a space
    opening,  // marks that the next word follows without one
    text,
  };

  Kind kind;
  std::string_view written;
  size_t words;
};

// Tells the commands in a text from the same words in their ordinary sense.
class CommandFinder {
 public:
  // The caller's `own` hold in every language, and come before the built-in ones.
  explicit CommandFinder(const std::map<std::string, std::string>& own);

  // The longest that starts at that word. `earlier` counts the words since the last command.
  std::optional<Command> find(std::string_view text, std::span<const PlainWord> words, size_t at,
                              size_t earlier, std::string_view language) const;

 private:
  struct Entry {
    std::string spoken;
    std::string written;
    bool is_also_word = false;
    std::string_view language;  // empty for the caller's
    bool is_off = false;        // since the caller made it stand for itself
  };

  const Entry* longest(std::span<const PlainWord> words, size_t at,
                       std::string_view language) const;

  std::multimap<std::string, Entry, std::less<>> entries_;  // by their first words
};

// The commands for a search to expect, which would otherwise often be heard as names.
TermList expected_commands(std::span<const std::string> languages,
                           const std::map<std::string, std::string>& own);

}  // namespace harken
