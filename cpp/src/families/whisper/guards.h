#pragma once

// Judges what the decoder wrote for one piece of audio.

#include <span>
#include <string_view>

#include "audio/speech_map.h"
#include "options/options.h"
#include "transcript/token_segment.h"
#include "transcript/transcript.h"

namespace harken {

// Bytes over compressed bytes, as Whisper measures repetition.
double compression_ratio(std::string_view text);

struct Attempt {
  Hypothesis hypothesis;
  WindowScores scores;
};

enum class Fault { none, no_speech, repetition, token_limit, improbable };

// `speech` has the piece's voice-activity scores.
Fault find_fault(const Attempt& attempt, const SpeechMap& speech, bool trusts_vad,
                 const Options& options);

// Whether the no-speech score alone decides if the attempt is rejected as noise.
bool may_be_noise(const Attempt& attempt, const SpeechMap& speech, const Options& options);

// Whether the voice-activity detector took a brief sound for a voice only because of where its
// frame boundaries fell. Scores the audio again, shifted by half a frame: a word then still scores
// high for a moment, and a sneeze does not.
bool is_detector_artefact(std::span<const float> samples, Network& detector);

// The attempt to keep when every one had a fault, or null if none is credible. Later attempts, at
// higher temperatures, get no preference.
const Attempt* least_faulty(std::span<const Attempt> attempts, const Options& options);

// Whether some segment has far too little text for the speech in its span, or there is speech and
// no segment at all. `speech` has the scores of the audio from the time `start` on.
bool skips_speech(std::span<const TokenSegment> segments, const Tokenizer& tokenizer,
                  const SpeechMap& speech, double start);

// When the audio stops in mid-sentence, Whisper may invent the rest of the sentence. Such words
// have no sound to align with, so they pile up at the end, and are removed. The segment needs word
// times.
void drop_unspoken_ending(TokenSegment& segment, const Tokenizer& tokenizer, double audio_end);

}  // namespace harken
