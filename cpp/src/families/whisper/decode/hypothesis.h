#pragma once

#include <memory>
#include <span>
#include <vector>

#include "families/whisper/bundle.h"

namespace harken {

// Where in the audio the alignment heads looked, in the step that chose a token.
struct Attention {
  std::vector<float> scores;  // heads x frames; kept only for word times
  std::vector<float> mean;    // each frame's share of the attention, over all heads

  // Computes `mean` from `scores`.
  void average(size_t heads);
  // It is near the token's start.
  int peak_frame() const;
};

struct DecodedToken {
  int id = 0;
  float logprob = 0;
  std::shared_ptr<Attention> attention;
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
  double reward = 0;  // for hotwords; it ranks hypotheses, and is no part of their probability
  Ending ending = Ending::open;

  double mean_logprob() const { return logprob_sum / static_cast<double>(tokens.size()); }
};

// Whether the text ends in more repeats of one phrase than anyone is likely to say.
bool ends_in_loop(std::span<const DecodedToken> written, const Vocabulary& vocabulary);

}  // namespace harken
