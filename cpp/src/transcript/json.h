#pragma once

#include <string_view>

#include "transcript/transcript.h"

namespace harken {

// Whisper's result dictionary, followed by the fields that Harken adds.
std::string write_json(const Transcript& transcript, bool is_indented = false);

// Reads that, or openai-whisper's JSON, which has fewer fields. Words and lines follow any edits to
// a segment's text or times. `name` is for errors.
Transcript read_json(std::string_view text, const std::string& name);

}  // namespace harken
