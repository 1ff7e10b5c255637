#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "audio/sample_rate.h"
#include "audio/voice_activity.h"

namespace harken {

constexpr double kVoiceFrameSeconds = to_seconds(VoiceActivity::kFrame);

constexpr int voice_frames(double seconds) {
  return static_cast<int>(seconds / kVoiceFrameSeconds);
}

// Usual lengths of speech, in seconds. The rules for files and streams are stated in these.
constexpr double kSyllable = 0.15;
constexpr double kWord = 0.4;
constexpr double kLongWord = 1;
constexpr double kPhrase = 1.5;  // less may be a hesitation, and gives a model little context

// A stretch without speech, in voice-activity frames.
struct Pause {
  // Anything shorter may be a stop consonant inside a word.
  static constexpr int kShortest = 3;
  // No word goes on through a pause this long.
  static constexpr int kBetweenPhrases = voice_frames(0.25);

  int first = 0;
  int end = 0;

  int length() const { return end - first; }
  int middle() const { return (first + end) / 2; }
};

// How much some audio is like speech, in rising order.
enum class Speech {
  none,       // not even a syllable
  faint,      // brief and unsure: a sneeze, a bark, or a very quiet word
  doubtful,   // longer, but unsure: music, an engine, or a distant voice
  word,       // brief and sure
  sustained,  // beyond doubt; the others must be told from noise by their text too
};

// Queries over a sequence of voice-activity scores. Frame ranges are clipped to the sequence.
class SpeechMap {
 public:
  // Scores. Below kPossible is a pause. It is lower than Silero's own kLikely, since skipping quiet
  // speech is worse than decoding some noise.
  static constexpr float kPossible = 0.3F;
  static constexpr float kLikely = 0.5F;
  static constexpr float kCertain = 0.9F;  // noise seldom stays above it
  static constexpr float kClear = 0.98F;   // a brief word stays above it, and a sneeze only peaks
  // Noise makes single scores flicker, so speech takes this many likely frames.
  static constexpr int kLeastFrames = 2;

  explicit SpeechMap(std::span<const float> probabilities) : probabilities_(probabilities) {}

  int size() const { return static_cast<int>(probabilities_.size()); }
  double seconds_above(float threshold, int first = 0, int end = INT32_MAX) const;
  // How much speech it certainly holds.
  double seconds(int first = 0, int end = INT32_MAX) const {
    return seconds_above(kCertain, first, end);
  }
  Speech level() const;
  // The first pause that has frames at or after `from`, clipped to start there. If there is none,
  // an empty pause at the end.
  Pause next_pause(int from) const;
  std::optional<Pause> longest_pause(int first, int end) const;
  // The frame with the lowest score, which is where to cut when there is no pause.
  int least_speech(int first, int end) const;

 private:
  std::span<const float> range(int first, int end) const;

  std::span<const float> probabilities_;
};

}  // namespace harken
