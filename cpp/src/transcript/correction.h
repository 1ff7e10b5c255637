#pragma once

#include <optional>
#include <string>

#include "transcript/transcript.h"

namespace harken {

// What is not given stays. An empty text removes the segment, and an empty name its speaker.
struct Correction {
  std::optional<std::string> text;
  std::optional<std::string> speaker;
};

// Changes the segment at that index. Its words and the turns follow.
void correct(Transcript& transcript, size_t index, const Correction& correction);

}  // namespace harken
