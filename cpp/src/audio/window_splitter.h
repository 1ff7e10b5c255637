#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "audio/audio_span.h"

namespace harken {

// Up to 30 s of unbroken audio. Nothing is ever spliced, so its times need only its offset.
struct AudioWindow {
  int64_t start = 0;  // in samples, on the recording's clock
  std::vector<float> samples;
  std::vector<float> speech;  // voice-activity scores
  // Samples at the end with which the next window begins, because there was no pause to cut at.
  int overlap = 0;
  // Whether the detector's doubt is reason enough to reject doubtful text.
  bool trusts_vad = true;
  bool is_first = false;  // of its recording

  AudioSpan span() const { return {start, samples, speech}; }
};

// Cuts a stream of audio into windows at its pauses, holding no more than the next one.
class WindowSplitter {
 public:
  struct Policy {
    bool skip_silence = true;
    bool cut_at_utterances = false;
  };

  WindowSplitter(Network& voice_activity, Policy policy, int64_t start);

  void push(std::span<const float> samples);
  void end() { ended_ = true; }
  // Nothing if it needs more audio, or has none left.
  std::optional<AudioWindow> next();

  bool ended() const { return ended_; }
  bool exhausted() const { return ended_ && samples_.empty(); }
  // All audio before this sample has been handed out or skipped.
  int64_t position() const { return position_; }

 private:
  void score();
  bool skip_to_speech();
  std::optional<int> closing_pause() const;
  AudioWindow take(int frames, int overlap_frames);
  void discard(int frames);

  VoiceActivity voice_activity_;
  Policy policy_;
  int64_t position_;
  bool ended_ = false;
  std::vector<float> samples_;
  std::vector<float> speech_;
};

}  // namespace harken
