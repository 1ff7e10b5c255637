#pragma once

// The decoder's logits, states and attention for a given text, for the compiler and for training.
// Transcription uses nothing in this folder.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/call.h"
#include "families/whisper/bundle.h"
#include "families/whisper/decode/search.h"

namespace harken {

// For each token, from the step that predicts it.
struct Predictions {
  std::vector<float> logits;  // tokens x vocabulary
  std::vector<float> hidden;  // tokens x width
  std::vector<int> frames;    // of the audio, where the alignment heads attend most
};

// Feeds the decoder `prompt`, and then `tokens` whatever it would have written.
Predictions teacher_force(Engine& engine, const std::shared_ptr<const EncodedAudio>& audio,
                          std::span<const int> prompt, std::span<const int> tokens, Call& call);

// The prompt for a language, with timestamps. A model that lacks the language is told none.
Prompt plain_prompt(const WhisperBundle& bundle, const std::string& language);
// Up to 64 tokens of greedy decoding.
Hypothesis decode_plainly(Engine& engine, std::shared_ptr<const EncodedAudio> audio,
                          const Prompt& prompt, Call& call);

}  // namespace harken
