#include "recognition/noise.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "audio/speech_map.h"
#include "text/words.h"

namespace harken {
namespace {

// How much a brief sound is like a voice. The detector hears it again by itself, at a standard
// level and half a frame later. A word then still scores near 1, and a sneeze or a bark seldom
// does.
double voice_score(const AudioSpan& audio, Network& detector, const Options& options) {
  constexpr float kPeak = 0.3F;               // of full scale, as in ordinary recordings
  constexpr double kMostLikelySeconds = 0.6;  // so that length alone cannot pass a noise
  const float gain = kPeak / std::max(peak_of(audio.samples), kInaudible);
  std::vector<float> samples(kVoiceFrame / 2);
  for (const float sample : audio.samples) samples.push_back(gain * sample);
  std::vector<float> scores;
  VoiceActivity(detector, options.vad_threshold).score(samples, scores);
  const SpeechMap speech(scores);
  return std::min(speech.seconds_above(SpeechMap::kLikely), kMostLikelySeconds) +
         2 * speech.seconds_above(SpeechMap::kClear);
}

float first_word_probability(const Tokenizer& tokenizer, std::span<const TimedToken> tokens) {
  if (tokens.empty()) return 0;
  const WordSpan word = split_words(tokenizer, token_ids(tokens)).front();
  float sum = 0;
  for (int i = word.first_spoken; i < word.end_spoken; ++i) sum += std::exp(tokens[i].logprob);
  return sum / static_cast<float>(word.end_spoken - word.first_spoken);
}

}  // namespace

bool is_noise(const Recognizer& recognizer, const DoubtedText& text, const AudioSpan& audio,
              Expectation expected) {
  const Options& options = recognizer.options();
  const Speech level = audio.map().level();
  if (!options.no_speech_threshold || level == Speech::sustained) return false;
  // Whisper's own rule.
  if (!options.vad_filter) return level < Speech::word && text.sounds_empty && text.is_poor;
  if (level == Speech::doubtful) return text.sounds_empty || text.is_poor;

  // A lone word is often improbable as a whole, for its timestamps and punctuation. So it is judged
  // by a score, whose bars were set on cut replies and recorded noises (docs/transcription.md).
  constexpr double kBarAmongSpeech = 0.35;  // nine replies in ten pass, and one noise in thirty
  constexpr double kBarAlone = 1;           // half the replies pass, and no noise
  constexpr double kBarForGuess = 1.5;      // it takes about half a second of clear voice
  constexpr float kGuessedWord = 0.4F;      // a probability, which spelt letters often fall below
  const float confidence = first_word_probability(recognizer.tokenizer(), text.tokens);
  const double bar = text.sounds_empty && confidence < kGuessedWord ? kBarForGuess
                     : expected == Expectation::speech              ? kBarAmongSpeech
                                                                    : kBarAlone;
  return voice_score(audio, recognizer.voice_activity(), options) + confidence / 2 < bar;
}

}  // namespace harken
