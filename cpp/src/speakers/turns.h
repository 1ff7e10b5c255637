#pragma once

#include <span>
#include <vector>

#include "base/time_span.h"

namespace harken {

// Speakers are numbered from 0 in the order in which they first speak.
struct SpeakerTurn {
  double start;
  double end;
  int speaker;
};

// Joins one speaker's consecutive pieces across brief pauses, and renumbers the speakers by first
// appearance. The pieces are in time order.
std::vector<SpeakerTurn> join_turns(std::span<const SpeakerTurn> pieces);

// The speaker of the turn that overlaps the word most, or else of the nearest turn. The turns are
// in time order and do not overlap, and there is at least one.
int speaker_of_word(std::span<const SpeakerTurn> turns, TimeSpan word);

}  // namespace harken
