#pragma once

#include <span>
#include <vector>

#include "jobs/align/forced_text.h"
#include "transcript/transcript.h"

namespace harken {

// Every word of the script, in whole milliseconds. A run of unheard words takes no time, unless
// `unwritten` has speech at its place that is about as long. The model then probably misheard it.
std::vector<Word> time_words(const Script& script, std::span<const Placement> placements,
                             std::span<const DroppedRange> unwritten);

}  // namespace harken
