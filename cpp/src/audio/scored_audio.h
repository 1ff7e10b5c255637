#pragma once

#include <span>
#include <vector>

#include "audio/audio_window.h"
#include "audio/speech_map.h"

namespace harken {

// A buffer of audio with its voice-activity scores. It grows at the back and is cut at the front,
// in voice-activity frames.
class ScoredAudio {
 public:
  explicit ScoredAudio(int64_t start = 0) : start_(start) {}

  void append(std::span<const float> frame, float speech);
  void discard(int frames);

  int frames() const { return static_cast<int>(speech_.size()); }
  int frame_at(double time) const;
  AudioSpan first(int frames) const { return AudioSpan{start_, samples_, speech_}.part(0, frames); }
  TimeSpan time(int frames) const { return first(frames).time(); }
  SpeechMap speech(int frames) const { return SpeechMap(first(frames).speech); }
  AudioWindow window(int first, int end) const;

 private:
  int64_t start_;  // in samples, on the recording's clock
  std::vector<float> samples_;
  std::vector<float> speech_;
};

}  // namespace harken
