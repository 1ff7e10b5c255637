#pragma once

#include <span>
#include <string>
#include <vector>

#include "subtitles/cue.h"
#include "subtitles/limits.h"
#include "subtitles/pieces.h"

namespace harken {

// Cuts one speaker's turn into cues and lines, at the breaks that read best. It avoids cues that
// could not stay on screen long enough before the next one, or before `next_turn` starts. The
// cues' times are those of their speech. The `label` goes before the first line.
std::vector<Cue> break_turn(std::vector<Piece> pieces, const std::string& label, double next_turn,
                            const CueLimits& limits);

}  // namespace harken
