#pragma once

#include <span>
#include <vector>

#include "subtitles/cue.h"
#include "subtitles/limits.h"

namespace harken {

// One cue for each segment, or as few as the width, the lines and the duration allow. They are of
// similar length, and break at punctuation and pauses where possible.
std::vector<Cue> cut_by_segment(std::span<const Segment> segments, const CueLimits& limits);

}  // namespace harken
