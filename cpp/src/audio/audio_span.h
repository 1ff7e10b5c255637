#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "audio/sample_rate.h"
#include "audio/speech_map.h"
#include "base/time_span.h"

namespace harken {

// A view of 16 kHz mono audio, with a voice-activity score for each frame.
struct AudioSpan {
  int64_t start = 0;  // in samples, on the recording's clock
  std::span<const float> samples;
  std::span<const float> speech;

  int frames() const { return static_cast<int>(speech.size()); }
  SpeechMap map() const { return SpeechMap(speech); }
  TimeSpan time() const { return {to_seconds(start), to_seconds(start + std::ssize(samples))}; }

  // The frames from `first` up to `end`.
  AudioSpan part(int first, int end) const {
    const std::span<const float> head = samples.first(std::min(end * kVoiceFrame, samples.size()));
    return {start + first * VoiceActivity::kFrame,
            head.subspan(std::min(first * kVoiceFrame, head.size())),
            speech.first(end).subspan(first)};
  }
};

}  // namespace harken
