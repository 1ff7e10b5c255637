#pragma once

// LocalAgreement: a word is confirmed when two passes in a row give it, and all before it.

#include <span>
#include <string>
#include <vector>

#include "transcribe/passage.h"

namespace harken {

struct LiveWord {
  std::vector<TimedToken> tokens;  // with its punctuation
  double probability = 1;          // of the others together

  double start() const { return tokens.front().time.start; }
  double end() const { return tokens.back().time.end; }
};

std::vector<LiveWord> live_words(const Tokenizer& tokenizer, std::span<const TimedToken> tokens);
std::vector<TimedToken> tokens_of(std::span<const LiveWord> words);

// How many of the first words are the same, but for case and punctuation.
size_t agreed_words(const Tokenizer& tokenizer, std::span<const LiveWord> earlier,
                    std::span<const LiveWord> later);

bool ends_sentence(std::string_view text);

}  // namespace harken
