#pragma once

#include <span>
#include <string>
#include <vector>

#include "subtitles/cue.h"
#include "subtitles/limits.h"

namespace harken {

// Moves the edges of cues, which are in order and timed as their speech is. Each then keeps to the
// durations and the gap, and extends into the silence round it for as long as it takes to read.
void fit_times(std::span<Cue> cues, const CueLimits& limits);

// A warning for each limit that some cues exceed, and one for late cues, with their number.
std::vector<std::string> report_excess(std::span<const Cue> cues, const CueLimits& limits);

}  // namespace harken
