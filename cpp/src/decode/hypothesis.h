#pragma once

#include <memory>
#include <span>
#include <vector>

#include "bundle/manifest.h"

namespace harken {

// The alignment heads' attention scores, heads x frames, in the step that chose a token.
using Alignment = std::shared_ptr<const std::vector<float>>;

// The frame that the alignment heads attend to most, which is near the token's start.
int attended_frame(const Alignment& alignment, size_t heads);

struct DecodedToken {
  int id = 0;
  float logprob = 0;
  Alignment alignment;
};

// The tokens that the decoder reads before it writes.
struct Prompt {
  std::vector<int> tokens;
  int start_index = 0;  // of the start token, where the no-speech score is read
};

enum class Ending { open, finished, token_limit, loop };

// What the decoder wrote after its prompt. A finished hypothesis ends with the end token.
struct Hypothesis {
  std::vector<DecodedToken> tokens;
  double logprob_sum = 0;
  Ending ending = Ending::open;

  double mean_logprob() const { return logprob_sum / static_cast<double>(tokens.size()); }
};

// Whether the text ends in more repeats of one phrase than anyone is likely to say.
bool ends_in_loop(std::span<const DecodedToken> written, const Vocabulary& vocabulary);

}  // namespace harken
