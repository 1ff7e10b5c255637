#pragma once

// From a transducer's frames to the times of tokens and segments.

#include <span>
#include <vector>

#include "audio/audio_span.h"
#include "families/parakeet/search.h"
#include "recognition/token_segment.h"

namespace harken {

// The tokens that have text, with the times at which they are spoken. Their frames began `lead`
// seconds before the audio.
std::vector<TimedToken> time_tokens(const Tokenizer& tokenizer,
                                    std::span<const EmittedToken> emitted, const AudioSpan& audio,
                                    double frame_seconds, double lead);

}  // namespace harken
