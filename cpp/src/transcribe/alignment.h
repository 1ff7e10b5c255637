#pragma once

#include <span>
#include <vector>

#include "decode/hypothesis.h"
#include "model/model.h"
#include "speakers/turns.h"

namespace harken {

// The column at which each row starts on the monotonic path of greatest total `affinity`, which is
// rows x columns.
std::vector<int> warp(std::span<const float> affinity, int rows, int columns);

// A time for each token of the hypothesis, within `heard`, the span of `samples`. It uses the
// attention that was recorded while decoding, so it costs no pass of the model. `speech` has the
// audio's voice-activity scores.
std::vector<TimeSpan> align_tokens(Model& model, const Hypothesis& hypothesis,
                                   std::span<const float> samples, std::span<const float> speech,
                                   TimeSpan heard);

}  // namespace harken
