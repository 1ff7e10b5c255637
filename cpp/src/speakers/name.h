#pragma once

#include <string>

namespace harken {

// As results and subtitles show a speaker's number.
inline std::string speaker_name(int speaker) {
  return (speaker < 10 ? "SPEAKER_0" : "SPEAKER_") + std::to_string(speaker);
}

}  // namespace harken
