#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/model.h"

namespace harken {

// The tokens that the decoder reads before it writes.
struct Prompt {
  std::vector<int> tokens;
  int start_index = 0;  // of the start token, where the no-speech score is read
};

struct PromptParts {
  std::span<const int> hotwords;
  std::span<const int> context;  // the text before the audio
  std::optional<int> language;   // a token; none for an English-only model
  bool translate = false;
  bool timestamps = true;
};

// Hotwords and context share half of the decoder's positions. When they do not fit, each is sure of
// half of that room: the first hotwords and the last of the context are kept.
Prompt build_prompt(const Model& model, const PromptParts& parts);

// The probability of each candidate being the language spoken, among the candidates.
std::vector<float> language_probabilities(Model& model, std::shared_ptr<const EncodedAudio> audio,
                                          std::span<const Language> candidates, Call& call);

}  // namespace harken
