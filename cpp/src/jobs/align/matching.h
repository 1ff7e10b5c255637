#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "jobs/align/script.h"

namespace harken {

// Words from `first` up to `end`.
struct WordRange {
  size_t first = 0;
  size_t end = 0;
};

// Words of a transcript that read as these words of the script, give or take some letters.
struct Match {
  WordRange heard;
  WordRange written;
  // Each letter that both have, in order: its index in the transcript, and the script's word.
  std::vector<std::pair<size_t, size_t>> same_letters;
};

// Finds where a window's transcript is in the script.
class ScriptMatcher {
 public:
  explicit ScriptMatcher(const Script& script) : script_(script) {}

  // `heard` has each word's letters. The matches are in order in both texts, with cuts and ad-libs
  // between them. It prefers those near the word `expected`, but looks through the whole script.
  std::vector<Match> find(std::span<const std::u32string> heard, size_t expected);

 private:
  std::vector<WordRange> regions(const std::u32string& heard, size_t expected);
  size_t word_at(size_t letter) const;

  const Script& script_;
  // The hash and the place of each run of letters, sorted. Built when it is first needed.
  std::vector<std::pair<uint32_t, uint32_t>> index_;
};

}  // namespace harken
