#pragma once

#include <span>
#include <vector>

#include "families/whisper/bundle.h"
#include "families/whisper/decode/hypothesis.h"
#include "recognition/token_segment.h"

namespace harken {

// Cuts what the decoder wrote at its timestamps, but never inside a character. `audio` is the span
// that was decoded. `token_times` has a time for each token of the hypothesis; if it is empty, each
// segment's tokens are spread evenly over it.
std::vector<TokenSegment> cut_segments(const WhisperBundle& bundle, const Hypothesis& hypothesis,
                                       TimeSpan audio, std::span<const TimeSpan> token_times);

// Removes the text after the last complete segment. False if there is no such segment.
bool remove_unfinished_segment(Hypothesis& hypothesis, const Vocabulary& vocabulary);

}  // namespace harken
