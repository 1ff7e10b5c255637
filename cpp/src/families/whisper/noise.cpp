#include "families/whisper/noise.h"

#include <algorithm>
#include <vector>

#include "audio/speech_map.h"

namespace harken {
namespace {

// How much a brief sound is like a voice. The detector hears it again by itself, at a standard
// level and half a frame later. A word then still scores near 1, and a sneeze or a bark seldom
// does.
double voice_score(const AudioSpan& audio, Network& detector, const Options& options) {
  constexpr float kPeak = 0.3F;
  constexpr double kMostLikelySeconds = 0.6;
  const float gain = kPeak / std::max(peak_of(audio.samples), kInaudible);
  std::vector<float> samples(kVoiceFrame / 2);
  for (const float sample : audio.samples) samples.push_back(gain * sample);
  std::vector<float> scores;
  VoiceActivity(detector, options.vad_threshold).score(samples, scores);
  const SpeechMap speech(scores);
  return std::min(speech.seconds_above(SpeechMap::kLikely), kMostLikelySeconds) +
         2 * speech.seconds_above(SpeechMap::kClear);
}

}  // namespace

bool is_noise(const Attempt& attempt, const AudioSpan& audio, Expectation expected,
              Network& detector, const Options& options) {
  const SpeechMap speech(audio.speech);
  if (!options.no_speech_threshold || speech.is_sustained_speech()) return false;
  const bool sounds_empty = attempt.scores.no_speech_prob > *options.no_speech_threshold;
  const bool is_poor =
      find_fault(attempt, options) == Fault::repetition || is_improbable(attempt, options);
  // Whisper's own rule.
  if (!options.vad_filter) return speech.evidence() != Evidence::sure && sounds_empty && is_poor;
  if (!speech.is_burst()) return sounds_empty || is_poor;

  // A lone word is often improbable as a whole, for its timestamps and punctuation. These bars were
  // set on cut replies and on recorded noises; docs/transcription.md has the figures.
  constexpr float kGuessedWord = 0.4F;
  constexpr double kBarAmongSpeech = 0.35;
  constexpr double kBarAlone = 1;
  const float confidence = attempt.first_word_probability;
  return (sounds_empty && confidence < kGuessedWord) ||
         voice_score(audio, detector, options) + confidence / 2 <
             (expected == Expectation::speech ? kBarAmongSpeech : kBarAlone);
}

bool rests_on_no_speech_score(const Attempt& attempt, const AudioSpan& audio,
                              const Options& options) {
  return options.no_speech_threshold && !options.vad_filter && is_improbable(attempt, options) &&
         SpeechMap(audio.speech).evidence() != Evidence::sure;
}

}  // namespace harken
