#pragma once

// The compiler's measure of what a shortened window changes.

#include <span>
#include <string>
#include <vector>

#include "engine/call.h"
#include "families/whisper/bundle.h"
#include "families/whisper/decode/search.h"

namespace harken {

// What a model makes of a clip in a whole window.
struct ExactReading {
  std::vector<float> samples;
  Prompt prompt;
  std::vector<int> tokens;
  std::vector<float> logits;  // for each of the tokens
  std::vector<float> language_probabilities;
};

ExactReading read_exactly(Engine& engine, std::vector<float> samples, const std::string& language,
                          Call& call);

// Divergences are Kullback-Leibler's, in nats, from the whole window's probabilities.
struct PaddingEffect {
  int tokens = 0;
  // Of the tokens that the whole window is sure of, those where another is likeliest after the same
  // text. Any rounding changes some of the others.
  int changed_tokens = 0;
  bool moves_ending = false;  // one of those is text where the other is not
  double divergence = 0;      // the sum over the tokens
  double language_divergence = 0;
};

// Reads the same clip with the padding that the engine's bundle has.
PaddingEffect measure_padding(Engine& engine, const ExactReading& exact, Call& call);

}  // namespace harken
