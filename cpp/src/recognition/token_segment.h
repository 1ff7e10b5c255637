#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/time_span.h"
#include "text/tokenizer.h"
#include "transcript/transcript.h"

namespace harken {

// In seconds: how far a model's timestamps, or two models' times for one word, may be off.
constexpr double kTimingError = 0.5;

struct TimedToken {
  int id = 0;
  float logprob = 0;
  TimeSpan time{};  // a rough guess, unless the tokens were aligned
};

// A segment while it is still made of tokens.
struct TokenSegment {
  TimeSpan time{};
  std::optional<int> opening;  // timestamp tokens
  std::optional<int> closing;
  std::vector<TimedToken> tokens;  // text tokens only; never empty
  WindowScores scores;
};

std::vector<int> token_ids(std::span<const TimedToken> tokens);
std::vector<int> token_ids(std::span<const TokenSegment> segments);

inline TimeSpan time_of(std::span<const TimedToken> tokens) {
  return {tokens.front().time.start, tokens.back().time.end};
}

// Cuts a text after each sentence, at line breaks and at long pauses.
std::vector<TokenSegment> cut_sentences(const Tokenizer& tokenizer, const TokenSegment& text);

// Keeps the tokens from `first` up to `end`, counted through all the segments.
void keep_tokens(std::vector<TokenSegment>& segments, int first, int end);
// Cuts the segments before that token. Those before it are moved to end by the `interval`, and the
// others to start after it, all within the `audio`.
void separate_segments(std::vector<TokenSegment>& segments, int token, TimeSpan interval,
                       TimeSpan audio);

}  // namespace harken
