#pragma once

#include <span>
#include <vector>

#include "audio/audio_span.h"
#include "families/whisper/bundle.h"
#include "families/whisper/decode/hypothesis.h"
#include "recognition/coverage.h"

namespace harken {

// The column at which each row starts on the monotonic path of greatest total `affinity`, which is
// rows x columns.
std::vector<int> dynamic_time_warp(std::span<const float> affinity, int rows, int columns);

// A time for each token of the hypothesis. It uses the attention that was recorded while decoding,
// so it costs no pass of the model. Words are kept out of the `gaps`.
std::vector<TimeSpan> align_tokens(const WhisperBundle& bundle, const Hypothesis& hypothesis,
                                   const AudioSpan& audio, std::span<const Gap> gaps);

}  // namespace harken
