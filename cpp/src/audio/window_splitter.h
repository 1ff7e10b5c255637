#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "audio/audio_window.h"
#include "options/options.h"

namespace harken {

// Cuts a stream of audio into windows at its pauses, buffering only what the next window needs.
class WindowSplitter {
 public:
  // In frames. Whisper leaves out a segment that runs into the very end of a full window.
  static constexpr int kLatestCut = voice_frames(28.5);

  WindowSplitter(Network& voice_activity, const Options& options, int64_t start);

  void push(std::span<const float> samples);
  void end() { ended_ = true; }
  // Returns nullopt if it needs more audio, or has none left.
  std::optional<AudioWindow> next();

  bool ended() const { return ended_; }
  bool exhausted() const { return ended_ && samples_.empty(); }
  // All audio before this sample has been handed out or skipped.
  int64_t position() const { return position_; }

 private:
  void score();
  bool skip_to_speech();
  std::optional<int> closing_pause() const;
  AudioWindow take(int frames, int overlap_frames = 0);
  AudioWindow take_full_window();
  void discard(int frames);

  VoiceActivity voice_activity_;
  bool skips_silence_;
  bool cuts_at_utterances_;
  // In frames. Shorter pauses stay inside windows, so a word that the detector missed is decoded.
  int long_pause_;
  int padding_;  // what is kept at each end of a long pause
  int64_t position_;
  bool ended_ = false;
  std::vector<float> samples_;
  std::vector<float> speech_;
};

}  // namespace harken
