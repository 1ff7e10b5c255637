#pragma once

#include <string>
#include <vector>

#include "transcript/transcript.h"

namespace harken {

struct Cue {
  double start = 0;
  double end = 0;
  std::vector<std::string> lines;
  std::string speaker;  // empty for none
  // Whether the lines show all that there is to show of the speaker.
  bool is_labelled = false;
  // The lines in timed pieces, for highlighting. A piece that begins a later line begins with "\n".
  std::vector<Word> pieces;
};

}  // namespace harken
