#pragma once

#include <span>
#include <vector>

#include "jobs/align/forced_text.h"
#include "jobs/align/matching.h"
#include "recognition/token_segment.h"

namespace harken {

// Gives the script's words the times of those that match them in a window's transcript.
// `expected` is the word that should come first.
std::vector<Placement> copy_times(const Tokenizer& tokenizer, std::span<const TokenSegment> heard,
                                  const Script& script, ScriptMatcher& matcher, size_t expected);

}  // namespace harken
