#pragma once

// Finds the speech that a text does not account for.

#include <span>
#include <vector>

#include "audio/audio_span.h"
#include "recognition/token_segment.h"

namespace harken {

// Speech that lies under no word.
struct Gap {
  int first = 0;  // in voice-activity frames
  int end = 0;
  int next_token = 0;  // the index of the first token after it, which starts a word
  // The few words on each side, where no pause parts them from the gap. Text for the gap may repeat
  // them.
  std::vector<int> preceding;
  std::vector<int> following;
  // Where the last preceding word ends is unknown, so the last two are decoded again with the gap.
  // They start this many frames earlier.
  int lead_in = 0;
};

// `heard` says where each token is heard: a moment near its start, or a span if that is all that is
// known. They are in order.
std::vector<Gap> find_gaps(const Tokenizer& tokenizer, std::span<const int> tokens,
                           std::span<const TimeSpan> heard, const AudioSpan& audio);

// Removes the words at the edges of a gap's text that repeat the words beside the gap. If all of
// the text is heard in the lead-in, which is over at `start`, it is those words however it is
// spelt.
void remove_repeated_edges(const Tokenizer& tokenizer, const Gap& gap, double start,
                           std::vector<TokenSegment>& segments);

}  // namespace harken
