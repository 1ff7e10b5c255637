#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "jobs/live/input_buffer.h"
#include "jobs/live/utterance.h"

namespace harken {

// Transcribes audio as it arrives. Voice activity cuts it into utterances, and the model runs only
// within those. One thread at a time may take updates, and any may call the rest.
class Stream {
 public:
  // `poll` is called about ten times a second during work, and may throw to cancel. Nothing is
  // lost then: the next update carries on.
  Stream(std::shared_ptr<Model> model, Options options, AudioFormat format,
         std::function<void()> poll);

  const std::vector<std::string>& warnings() const { return decoder_.settings().warnings; }
  // Channels x frames, at the stream's rate.
  void feed(std::span<const float> samples);
  // Seconds of audio that no update has taken, and how many should gather before the next.
  double waiting() const;
  double interval() const;
  // Says that no more audio will come.
  void end() { input_.end(); }

  Update update();
  // Ends the audio, and confirms the rest.
  Update finish();

  // For a loop over updates: until `finished`, wait for `seconds_until_due` and call `advance`.
  // That makes an update, or the last one after the end of the audio, and returns it if it holds
  // news.
  double seconds_until_due() const;
  std::optional<Update> advance();
  bool finished() const { return finished_; }

 private:
  bool receive();
  void append(std::span<const float> frame, float speech);
  bool is_behind() const;
  void look_for_ending();
  Update report();

  std::shared_ptr<Model> model_;
  WindowDecoder decoder_;
  AudioFormat format_;
  Call call_;
  InputBuffer input_;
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
  std::atomic<double> pass_seconds_ = 0;  // with any wait for other calls
  std::atomic<bool> finished_ = false;
  std::string shown_hypothesis_;
};

}  // namespace harken
