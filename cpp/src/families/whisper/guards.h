#pragma once

// Judges what the decoder wrote for one piece of audio.

#include <span>
#include <string_view>

#include "options/options.h"
#include "transcript/token_segment.h"
#include "transcript/transcript.h"

namespace harken {

// Bytes over compressed bytes, as Whisper measures repetition.
double compression_ratio(std::string_view text);

struct Attempt {
  Hypothesis hypothesis;
  WindowScores scores;
  float first_word_probability = 0;
};

enum class Fault { none, no_speech, repetition, token_limit, improbable };

bool is_improbable(const Attempt& attempt, const Options& options);
// A fault of the text itself, so never `no_speech`.
Fault find_fault(const Attempt& attempt, const Options& options);

// The attempt to keep when every one had a fault, or null if none is credible. Later attempts, at
// higher temperatures, get no preference.
const Attempt* least_faulty(std::span<const Attempt> attempts, const Options& options);

// When the audio stops in mid-sentence, Whisper may invent the rest of the sentence. Such words
// have no sound to align with, so they pile up at the end, and are removed. The segment needs word
// times.
void drop_unspoken_ending(TokenSegment& segment, const Tokenizer& tokenizer, double audio_end);

}  // namespace harken
