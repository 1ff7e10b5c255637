#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "audio/source.h"
#include "model/model.h"
#include "options/options.h"
#include "transcript/transcript.h"

namespace harken {

struct AlignRequest {
  std::string_view text;  // UTF-8
  // Makes each paragraph one segment, as for the cues of a subtitle file.
  bool by_paragraph = false;
  // Seconds of audio finished.
  std::function<void(double)> progress;
  // Called about ten times a second; may throw to cancel.
  std::function<void()> poll;
};

// Times every word of a known text, in its own spelling. It holds one window of audio at a time.
// A text that is not this recording's is an audio error.
Transcript align(Model& model, Options options, AudioSource& source, const AlignRequest& request);

}  // namespace harken
