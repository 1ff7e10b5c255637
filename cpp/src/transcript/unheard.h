#pragma once

#include <span>
#include <vector>

#include "transcript/transcript.h"

namespace harken {

// Whether any of its words has a place in the recording. An unheard word has one if it lasts.
bool has_timed_words(const Segment& segment);

// Without the passages and bracketed notes of an aligned text that have no place in the recording.
// The cues of a subtitle file stay whole.
std::vector<Segment> without_unheard(std::span<const Segment> segments);

}  // namespace harken
