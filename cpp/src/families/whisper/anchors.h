#pragma once

#include <optional>
#include <span>
#include <vector>

#include "audio/audio_span.h"
#include "families/whisper/bundle.h"
#include "families/whisper/decode/hypothesis.h"

namespace harken {

// The column of each row, at least its `steps` after the row before, with the greatest total of
// `scores`, which is rows x columns. Unlike a warping path, it may jump over columns.
std::vector<int> best_ordered_columns(std::span<const float> scores, std::span<const int> steps,
                                      int columns);

// The time at which each text token is heard, by its attention. Timestamp tokens cannot tell that,
// since Whisper stretches a segment over speech that it skipped. Returns nullopt if the attention
// does not move through the audio, as with a checkpoint whose alignment heads are wrong.
std::optional<std::vector<double>> anchor_tokens(const WhisperBundle& bundle,
                                                 const Hypothesis& hypothesis,
                                                 const AudioSpan& audio);

}  // namespace harken
