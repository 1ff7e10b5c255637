#pragma once

#include <vector>

#include "audio/audio_span.h"

namespace harken {

// Whether each `frame_samples` of the audio lack a voice: they are far below the loudest, or judged
// so by the voice-activity network. This finds a word's edges more finely than that network alone.
std::vector<bool> silent_frames(const AudioSpan& audio, int frame_samples);

}  // namespace harken
