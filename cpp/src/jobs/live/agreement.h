#pragma once

// Questions about a pass's words. LocalAgreement confirms one when two passes in a row give it, and
// all before it.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "recognition/token_segment.h"

namespace harken {

struct LiveWord {
  std::vector<TimedToken> tokens;              // with its punctuation
  double probability = 1;                      // of the others together
  std::shared_ptr<const WindowScores> scores;  // if they are not those of its pass

  double start() const { return tokens.front().time.start; }
  double end() const { return tokens.back().time.end; }
};

std::vector<LiveWord> live_words(const Tokenizer& tokenizer, std::span<const TimedToken> tokens);
std::vector<TimedToken> tokens_of(std::span<const LiveWord> words);

// How many of the first words are the same, but for case and punctuation.
size_t agreed_words(const Tokenizer& tokenizer, std::span<const LiveWord> earlier,
                    std::span<const LiveWord> later);

// How many of the first words end by this time.
size_t words_before(std::span<const LiveWord> words, double time);
// How many of the first words have been followed by enough audio to be confirmed.
size_t settled_words(std::span<const LiveWord> words, double now, double least_wait);

}  // namespace harken
