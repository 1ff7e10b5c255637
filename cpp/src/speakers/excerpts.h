#pragma once

#include <cstdint>
#include <vector>

#include "speakers/segmentation.h"

namespace harken {

// A piece of speech that gets one embedding. The model's input is the samples [begin, end), on the
// recording's clock, which overlap the neighbours'. The embedding labels only `own`.
struct SpeechExcerpt {
  int64_t begin;
  int64_t end;
  TimeSpan own;
};

// Covers the part `own` of a chunk, wherever one person speaks alone, with excerpts of at most
// `length` samples, in time order. None crosses a pause, an overlap or a change of local speaker.
std::vector<SpeechExcerpt> plan_excerpts(const Chunk& chunk, TimeSpan own, int64_t length);

}  // namespace harken
