#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "stream/inbox.h"
#include "stream/live_options.h"
#include "stream/utterance.h"

namespace harken {

// Transcribes audio as it arrives. Voice activity cuts it into utterances, and the model runs only
// within those. Any thread may call `feed`, `waiting` and `interval`; one at a time, the rest.
class Stream {
 public:
  // An update takes no more audio than this, so that a stream which is behind still shows text.
  static constexpr double kMaxUpdateSeconds = 30;

  // `poll` is called about ten times a second during work, and may throw to cancel. Nothing is
  // lost then: the next update carries on.
  Stream(std::shared_ptr<Model> model, Options options, const LiveOptions& live,
         std::function<void()> poll);

  const std::vector<std::string>& warnings() const { return settings_.warnings; }
  // Channels x frames, at the stream's rate.
  void feed(std::span<const float> samples);
  // Seconds of audio that no update has taken, and how many should gather before the next.
  double waiting() const;
  double interval() const;

  Update update();
  // Ends the audio, and confirms the rest.
  Update finish();

 private:
  bool receive();
  void hear(std::span<const float> frame, float speech);
  bool is_behind() const;
  void look_for_ending();
  Update report();

  std::shared_ptr<Model> model_;
  Settings settings_;
  LiveOptions live_;
  Call call_;
  Inbox inbox_;
  VoiceActivity voice_activity_;
  // Scored, and heard up to `next_frame_`.
  std::vector<float> received_;
  std::vector<float> scores_;
  size_t next_frame_ = 0;

  LiveAudio audio_;
  UpdateWriter writer_;
  Utterance utterance_;
  bool in_speech_ = false;
  bool revised_ = true;    // since the last frame
  int voiced_frames_ = 0;  // in a row, at the end
  int quiet_frames_ = 0;
  std::atomic<double> pass_seconds_ = 0;
};

}  // namespace harken
