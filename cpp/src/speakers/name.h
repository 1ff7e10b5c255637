#pragma once

#include <string>

namespace harken {

// The label that results and subtitles show for a speaker's number.
inline std::string speaker_name(int speaker) {
  return (speaker < 10 ? "SPEAKER_0" : "SPEAKER_") + std::to_string(speaker);
}

}  // namespace harken
