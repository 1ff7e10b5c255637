#pragma once

// One pass of the decoder over a stream's audio, in terms of words.

#include <vector>

#include "jobs/live/agreement.h"
#include "recognition/window_job.h"

namespace harken {

struct PassRequest {
  AudioSpan audio;
  AudioSpan new_audio;  // its part since the last utterance
  const Language& language;
  std::span<const int> context;
  // The decoder is made to start with these, so it can neither change nor repeat them.
  std::span<const LiveWord> confirmed;
  // The last pass's, as a draft.
  std::span<const LiveWord> tentative;
  bool is_last;  // of the utterance
  Expectation expected;
};

// Speech that a pass skipped.
struct LiveGap {
  Gap gap;
  size_t next_word;  // of the tentative ones
};

struct PassResult {
  std::vector<LiveWord> confirmed;  // as they were given, with fresh times
  std::vector<LiveWord> tentative;
  WindowScores scores;
  Fault fault = Fault::none;
  std::vector<LiveGap> gaps;  // after the confirmed words
  std::vector<DroppedRange> dropped;
  std::vector<float> language_probabilities;
};

// The audio must have been encoded.
PassResult run_pass(const Tokenizer& tokenizer, LiveDecoding& decoding, const PassRequest& request,
                    Call& call);

// Decodes audio as a window of a file, with all its guards. Its words are `tentative`.
PassResult run_as_file(const Recognizer& recognizer, WindowJob& job, const Language& language,
                       Expectation expected, Call& call);

}  // namespace harken
