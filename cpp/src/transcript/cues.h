#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "transcript/transcript.h"

namespace harken {

struct CueLimits {
  std::optional<int> line_width;  // columns
  std::optional<int> line_count;
  std::optional<double> duration;
};

struct Cue {
  double start = 0;
  double end = 0;
  std::vector<std::string> lines;
  size_t segment = 0;   // the index of the segment that it comes from
  std::string speaker;  // empty for none
};

// Cuts subtitles: one for each segment, or as few as the limits allow. They are of similar length,
// and break at punctuation and pauses where possible. Only a single word can exceed a limit.
std::vector<Cue> cut_cues(std::span<const Segment> segments, const CueLimits& limits);

}  // namespace harken
