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

// No word is dropped to meet a limit. Only what `without_unheard` removes is left out.
Subtitles cut_cues(std::span<const Segment> segments, const CueLimits& limits,
                   const WordFinder& find_words = {});

}  // namespace harken
