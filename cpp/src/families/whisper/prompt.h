#pragma once

#include <optional>
#include <span>

#include "bundle/bundle.h"
#include "decode/hypothesis.h"

namespace harken {

struct PromptParts {
  std::span<const int> hotwords;
  std::span<const int> context;  // the text before the audio
  std::optional<int> language;   // a token; none for an English-only model
  bool translate = false;
  bool timestamps = true;
};

// Hotwords and context share half of the decoder's positions. When they do not fit, each is
// guaranteed half of that room: the first hotwords and the end of the context are kept.
Prompt build_prompt(const Bundle& bundle, const PromptParts& parts);

}  // namespace harken
