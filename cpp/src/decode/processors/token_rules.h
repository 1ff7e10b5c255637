#pragma once

#include <span>

#include "bundle/manifest.h"
#include "decode/processors/logit_processor.h"

namespace harken {

// Forbids the special tokens and the `suppressed` ones. With `timestamps`, those come in pairs
// round text and never run backwards; without, there are none. The first two must outlive the
// result.
LogitProcessors token_rules(const Vocabulary& vocabulary, std::span<const int> suppressed,
                            bool timestamps);

}  // namespace harken
