#pragma once

// Judges what the decoder wrote for one section of audio.

#include <span>

#include "families/whisper/decode/hypothesis.h"
#include "recognition/recognizer.h"

namespace harken {

struct Attempt {
  Hypothesis hypothesis;
  WindowScores scores;
};

bool is_improbable(const Attempt& attempt, const Options& options);
// Whether the no-speech score alone decides if the text was invented for noise. A shortened window
// lowers that score.
bool rests_on_no_speech_score(const Attempt& attempt, const AudioSpan& audio,
                              const Options& options);
// A fault of the text itself, so never `no_speech`.
Fault find_fault(const Attempt& attempt, const Options& options);

// The attempt to keep when every one had a fault, or null if none is credible. Later attempts, at
// higher temperatures, get no preference.
const Attempt* least_faulty(std::span<const Attempt> attempts, const Options& options);

// Removes final segments that start too near the audio's end to be spoken, since Whisper wrote them
// over the padding. The first segment always stays. Call it before looking for gaps, so that
// any speech that they seemed to cover is decoded again.
void drop_unspoken_segments(Hypothesis& hypothesis, const WhisperBundle& bundle,
                            const AudioSpan& audio, const Options& options);

// When the audio stops in mid-sentence, Whisper may invent the rest of the sentence. Such words
// have no sound to align with, so they pile up at the end, and are removed. The segment needs word
// times. Its first `kept` tokens always stay.
void drop_unspoken_ending(TokenSegment& segment, const Tokenizer& tokenizer, double audio_end,
                          size_t kept = 0);

}  // namespace harken
