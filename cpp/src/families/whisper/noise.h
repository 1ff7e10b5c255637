#pragma once

// Tells speech from noise, for files and streams alike.

#include "audio/audio_span.h"
#include "families/whisper/guards.h"

namespace harken {

// Whether a brief sound is likelier to be a word than not, from what is known of its recording.
enum class Expectation { noise, speech };

// A recording of up to this many seconds is probably a dictated word.
constexpr double kDictationSeconds = 4;

// Whether the attempt's text was invented for audio that holds no speech.
bool is_noise(const Attempt& attempt, const AudioSpan& audio, Expectation expected,
              Network& detector, const Options& options);

// Whether the no-speech score alone decides that. The silence cache lowers that score.
bool rests_on_no_speech_score(const Attempt& attempt, const AudioSpan& audio,
                              const Options& options);

}  // namespace harken
