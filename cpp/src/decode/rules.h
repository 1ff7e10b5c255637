#pragma once

#include <span>
#include <vector>

#include "decode/hypothesis.h"
#include "model/manifest.h"

namespace harken {

// Logits from which the forbidden tokens have been taken out.
struct Distribution {
  std::span<const float> logits;  // minus infinity where forbidden
  int best = 0;
  float normaliser = 0;

  float logprob(int token) const { return logits[token] - normaliser; }
};

// The distribution over all of `logits`.
Distribution distribution_of(std::span<const float> logits);

// The `count` most probable tokens, or all that are allowed if those are fewer.
std::vector<int> leaders(std::span<const float> logits, size_t count);

// Whisper's rules on which token may come next.
class LogitRules {
 public:
  LogitRules(const Vocabulary& vocabulary, std::vector<int> suppressed, bool timestamps);

  bool timestamps() const { return timestamps_; }
  LogitRules without_timestamps() const { return {vocabulary_, suppressed_, false}; }
  Distribution apply(std::span<const DecodedToken> written, std::span<float> logits) const;

 private:
  void apply_timestamp_grammar(std::span<const DecodedToken> written,
                               std::span<float> logits) const;

  const Vocabulary& vocabulary_;
  std::vector<int> suppressed_;
  bool timestamps_;
};

// Whether the text ends in more repeats of one phrase than anyone is likely to say.
bool ends_in_loop(std::span<const DecodedToken> written, const Vocabulary& vocabulary);

}  // namespace harken
