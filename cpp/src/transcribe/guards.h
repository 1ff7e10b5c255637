#pragma once

// Judges what the decoder wrote for one piece of audio.

#include <span>
#include <string_view>

#include "decode/search.h"
#include "transcribe/options.h"
#include "transcribe/passage.h"
#include "transcribe/speech_map.h"
#include "transcribe/transcript.h"

namespace harken {

// Bytes over compressed bytes, as Whisper measures repetition.
double compression_ratio(std::string_view text);

struct Attempt {
  Hypothesis hypothesis;
  Provenance scores;
};

// The best of a finished search over audio that begins at the time `start`.
Attempt attempt_of(const Search& search, const Tokenizer& tokenizer, double start,
                   double temperature, const std::string& language);

enum class Fault { none, no_speech, repetition, token_limit, improbable };

// `speech` has the piece's voice-activity scores.
Fault find_fault(const Attempt& attempt, const SpeechMap& speech, bool heed_detector,
                 const Options& options);

// Whether only the no-speech score stands between the attempt and being taken for noise.
bool may_be_noise(const Attempt& attempt, const SpeechMap& speech, const Options& options);

// Whether the detector took a brief sound for a voice only because of where its frames fell. It
// listens again half a frame later: a word is then still clear for a moment, and a sneeze is not.
bool is_clear_by_chance(std::span<const float> samples, Network& detector);

// The attempt to keep when every one had a fault, or null if none can be believed. Being the last
// or the hottest counts for nothing.
const Attempt* least_faulty(std::span<const Attempt> attempts, const Options& options);

// Whether some passage has far too little text for the speech in its span, or there is speech and
// no passage at all. `speech` has the scores of the audio from the time `start` on.
bool skips_speech(std::span<const Passage> passages, const Tokenizer& tokenizer,
                  const SpeechMap& speech, double start);

// When the audio stops in mid-sentence, Whisper may finish the sentence for it. Such words have no
// sound to align with, so they pile up at the end, and are removed. The passage needs word times.
void drop_unspoken_ending(Passage& passage, const Tokenizer& tokenizer, double audio_end);

}  // namespace harken
