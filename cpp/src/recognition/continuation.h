#pragma once

#include <span>
#include <vector>

#include "recognition/token_segment.h"

namespace harken {

// The `prefix`, and then the words of `text` that come after it. Both were decoded from audio that
// starts at the same time, and `text` may spell and time the prefix's words differently.
std::vector<TimedToken> continue_prefix(const Tokenizer& tokenizer,
                                        std::span<const TimedToken> prefix,
                                        std::span<const TimedToken> text);

}  // namespace harken
