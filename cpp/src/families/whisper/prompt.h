#pragma once

#include <optional>
#include <span>

#include "families/whisper/bundle.h"
#include "families/whisper/decode/hypothesis.h"

namespace harken {

struct PromptParts {
  std::span<const int> context;  // the text before the audio
  std::optional<int> language;   // a token; none for an English-only model
  bool translate = false;
  bool timestamps = true;
};

// The context gets up to half of the decoder's positions.
size_t context_room(const WhisperBundle& bundle);
// Of a longer context, the end is kept.
Prompt build_prompt(const WhisperBundle& bundle, const PromptParts& parts);

}  // namespace harken
