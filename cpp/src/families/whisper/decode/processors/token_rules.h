#pragma once

#include <span>

#include "families/whisper/bundle.h"
#include "families/whisper/decode/processors/logit_processor.h"

namespace harken {

// Forbids the special tokens and the `suppressed` ones. With `timestamps`, timestamps come in pairs
// around text and never run backwards; without, there are none. `vocabulary` and `suppressed` must
// outlive the result.
LogitProcessors token_rules(const Vocabulary& vocabulary, std::span<const int> suppressed,
                            bool timestamps);

}  // namespace harken
