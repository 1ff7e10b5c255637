#pragma once

#include <vector>

#include "recognition/token_segment.h"

namespace harken {

// Joins the segments of two windows that share the span `overlap`. `earlier` keeps what comes
// before the middle of their longest common run of tokens, and `later` what comes after it.
void merge_overlap(const Tokenizer& tokenizer, TimeSpan overlap, std::vector<TokenSegment>& earlier,
                   std::vector<TokenSegment>& later);

// Whisper ends most audio with a full stop. Removes that of `earlier` if `later`, which was decoded
// apart from it, goes on with the sentence: in lower case, or in a script without case, with no
// pause.
void remove_false_stop(const Tokenizer& tokenizer, std::vector<TimedToken>& earlier,
                       std::span<const TimedToken> later);

}  // namespace harken
