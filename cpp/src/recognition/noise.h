#pragma once

// Tells speech from noise, for files and streams and for every family alike.

#include "recognition/recognizer.h"

namespace harken {

// A recording of up to this many seconds is probably a dictated word.
constexpr double kLoneReplySeconds = 4;

// What a model wrote, and the doubts that its family has about it.
struct DoubtedText {
  std::span<const TimedToken> tokens;  // of text only
  bool sounds_empty;                   // the model itself thinks that nobody speaks
  bool is_poor;                        // improbable or repetitive
};

// Whether the text was invented for audio that holds no speech.
bool is_noise(const Recognizer& recognizer, const DoubtedText& text, const AudioSpan& audio,
              Expectation expected);

}  // namespace harken
