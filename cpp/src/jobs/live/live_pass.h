#pragma once

// One pass of the decoder over a stream's audio, in terms of words.

#include <vector>

#include "jobs/live/agreement.h"
#include "recognition/window_job.h"

namespace harken {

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
  bool is_provisional = false;
  std::vector<LiveGap> gaps;  // after the confirmed words
  std::vector<DroppedRange> dropped;
  std::vector<TextWarning> warnings;
  std::vector<float> language_probabilities;
};

// The audio must have been encoded. The `confirmed` words become the request's prefix, so the
// decoder can neither change nor repeat them.
PassResult run_pass(const Tokenizer& tokenizer, LiveDecoding& decoding, LiveRequest request,
                    std::span<const LiveWord> confirmed, Call& call);

// Decodes audio as a window of a file, with all its guards. Its words are `tentative`.
PassResult run_as_file(const Recognizer& recognizer, WindowJob& job, const Language& language,
                       Expectation expected, Call& call);

}  // namespace harken
