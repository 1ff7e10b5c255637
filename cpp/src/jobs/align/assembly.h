#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "jobs/align/forced_text.h"
#include "transcript/transcript.h"

namespace harken {

// Windows are aligned one by one, so a word may have been placed twice or out of turn, as when a
// programme opens with a quotation from later on. This keeps the likeliest placements that follow
// the script's order.
std::vector<Placement> keep_in_order(std::span<const Placement> placements);

// Every word of the script. One that has no placement is unheard, and takes no time, unless its run
// fits the `unwritten` speech at its place. There is a segment for each paragraph if
// `by_paragraph`, or else for each sentence, heading or note.
std::vector<Segment> assemble_segments(const Tokenizer* tokenizer, const Script& script,
                                       std::span<const Placement> placements,
                                       std::span<const DroppedRange> unwritten, bool by_paragraph);

// A warning for each run of words that were not heard.
std::vector<std::string> report_unheard(const Script& script,
                                        std::span<const Placement> placements);

// The parts of `speech` that no word covers, and that are long enough to hold some.
std::vector<DroppedRange> report_unwritten(std::span<const TimeSpan> speech,
                                           std::span<const Placement> placements);

}  // namespace harken
