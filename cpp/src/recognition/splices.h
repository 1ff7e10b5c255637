#pragma once

// Moves the results of a window that has splices to the recording's clock.

#include <vector>

#include "audio/audio_window.h"
#include "recognition/token_segment.h"

namespace harken {

TimeSpan recording_time(const AudioWindow& window, TimeSpan time);

// Segments are also cut at each splice, so that none spans a long pause.
void undo_splices(const Tokenizer& tokenizer, const AudioWindow& window,
                  std::vector<TokenSegment>& segments);

}  // namespace harken
