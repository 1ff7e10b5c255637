#pragma once

#include <span>
#include <string>
#include <vector>

#include "subtitles/cue.h"
#include "subtitles/limits.h"
#include "subtitles/pieces.h"

namespace harken {

struct Subtitles {
  std::vector<Cue> cues;
  std::vector<std::string> warnings;
};

// Without limits, each segment is one cue. No word is dropped to meet a limit: only what
// `without_unheard` removes is left out.
Subtitles cut_cues(std::span<const Segment> segments, const Options& options,
                   const WordFinder& find_words = {});

}  // namespace harken
