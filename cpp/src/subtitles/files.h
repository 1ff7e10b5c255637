#pragma once

#include <span>
#include <string>
#include <string_view>

#include "subtitles/cue.h"

namespace harken {

// A whole "srt" or "vtt" file, laid out as Whisper does. Text is escaped so that players never read
// it as markup.
std::string write_subtitles(std::span<const Cue> cues, std::string_view format);

// Replaces each run of control characters and line breaks with a space, and trims both ends.
std::string one_line(std::string_view text);

}  // namespace harken
