#pragma once

#include <memory>
#include <span>
#include <vector>

#include "audio/audio_window.h"
#include "audio/speech_map.h"
#include "engine/call.h"
#include "families/whisper/settings.h"

namespace harken {

// The audio that a stream is working on, with what earlier passes computed of it. It grows at the
// back and is cut at the front, in voice-activity frames.
class LiveAudio {
 public:
  LiveAudio(Engine& engine, const Settings& settings) : engine_(engine), settings_(settings) {}

  void append(std::span<const float> frame, float speech);
  void discard(int frames);

  int frames() const { return static_cast<int>(speech_.size()); }
  int frame_at(double time) const;
  AudioSpan first(int frames) const { return AudioSpan{start_, samples_, speech_}.part(0, frames); }
  TimeSpan time(int frames) const { return first(frames).time(); }
  SpeechMap speech(int frames) const { return SpeechMap(first(frames).speech); }
  AudioWindow window(int first, int end) const;

  // Encodes the first `frames`. The oldest keep their last encoding.
  std::shared_ptr<const EncodedAudio> encode(int frames, Call& call);

 private:
  int reusable_frames(size_t samples) const;

  Engine& engine_;
  const Settings& settings_;
  int64_t start_ = 0;  // in samples, on the stream's clock
  std::vector<float> samples_;
  std::vector<float> speech_;
  std::vector<float> energies_;
  size_t analysed_samples_ = 0;
  std::shared_ptr<const EncodedAudio> encoded_;
  size_t encoded_samples_ = 0;
};

}  // namespace harken
