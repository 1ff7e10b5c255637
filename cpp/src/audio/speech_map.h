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

// A stretch without speech, in voice-activity frames.
struct Pause {
  // Anything shorter may be a stop consonant inside a word.
  static constexpr int kShortest = 3;

  int first = 0;
  int end = 0;

  int length() const { return end - first; }
  int middle() const { return (first + end) / 2; }
};

// How sure the detector is that someone speaks. Barks, sneezes and engines reach `doubtful` now and
// then, and so does a lone word that is very quiet.
enum class Evidence { none, doubtful, sure };

// Queries over a sequence of voice-activity scores. Frame ranges are clipped to the sequence.
class SpeechMap {
 public:
  // Lower than Silero's own 0.5: skipping quiet speech is worse than decoding some noise.
  static constexpr float kPossible = 0.3F;
  static constexpr float kLikely = 0.5F;
  static constexpr float kCertain = 0.9F;
  static constexpr float kClear = 0.98F;

  explicit SpeechMap(std::span<const float> probabilities) : probabilities_(probabilities) {}

  int size() const { return static_cast<int>(probabilities_.size()); }
  double seconds_above(float threshold, int first = 0, int end = INT32_MAX) const;
  Evidence evidence() const;
  // Even a brief word keeps the score near 1 for several frames. A sneeze only peaks there.
  bool has_clear_voice() const { return seconds_above(kClear) >= 0.12; }
  bool is_burst() const { return seconds_above(kLikely) < 1; }
  // Whether this is speech beyond doubt. Anything else must be told from noise by other means too.
  bool is_sustained_speech() const { return evidence() == Evidence::sure && !is_burst(); }
  // The first pause that has frames at or after `from`, clipped to start there. If there is none,
  // an empty pause at the end.
  Pause next_pause(int from) const;
  std::optional<Pause> longest_pause(int first, int end) const;
  // The frame with the lowest score, which is where to cut when there is no pause.
  int least_speech(int first, int end) const;

 private:
  bool is_faint_burst() const { return is_burst() && !has_clear_voice(); }
  std::span<const float> range(int first, int end) const;

  std::span<const float> probabilities_;
};

}  // namespace harken
