#pragma once

// One pass of the decoder over a stream's audio. It is greedy and has no timestamp tokens; words
// get their times from attention.

#include <vector>

#include "audio/window_splitter.h"
#include "engine/call.h"
#include "families/whisper/window_decoder.h"
#include "jobs/live/agreement.h"

namespace harken {

struct PassRequest {
  AudioSpan audio;
  AudioSpan new_audio;  // its part since the last utterance
  std::shared_ptr<const EncodedAudio> encoded;
  const Language& language;
  std::span<const int> context;
  // The decoder is made to start with these, so it can neither change nor repeat them.
  std::span<const LiveWord> confirmed;
  // The last pass's, as a draft.
  std::span<const LiveWord> tentative;
  bool is_last;  // of the utterance
};

struct PassResult {
  std::vector<LiveWord> confirmed;  // as they were given, with fresh times
  std::vector<LiveWord> tentative;
  WindowScores scores;
  Fault fault = Fault::none;
};

PassResult run_pass(const WindowDecoder& decoder, const PassRequest& request, Call& call);

// Decodes audio that a pass failed on as a window of a file, with all its retries. Adds to
// `dropped`.
PassResult run_recovery(const WindowDecoder& decoder, AudioWindow window, const Language& language,
                        std::vector<DroppedRange>& dropped, Call& call);

}  // namespace harken
