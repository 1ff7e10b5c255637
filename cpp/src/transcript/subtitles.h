#pragma once

#include <span>
#include <string>
#include <string_view>

#include "transcript/cues.h"

namespace harken {

// A whole file of "srt" or "vtt", laid out as Whisper does. Text never becomes markup.
std::string write_subtitles(std::span<const Cue> cues, std::string_view format);

// A space for each run of control characters and line breaks, and no white space at either end.
std::string one_line(std::string_view text);

}  // namespace harken
