#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "audio/audio_window.h"
#include "jobs/live/update.h"
#include "model/model.h"
#include "options/audio_format.h"

namespace harken {

// Transcribes audio as it arrives. One thread at a time may take updates, and any may call the
// rest.
class LiveTranscriber {
 public:
  virtual ~LiveTranscriber() = default;

  virtual const std::vector<std::string>& warnings() const = 0;
  // Null unless it labels speakers.
  virtual std::shared_ptr<SpeakerTracker> speakers() const = 0;
  // Channels x frames, at the stream's rate.
  virtual void feed(std::span<const float> samples) = 0;
  // Seconds of audio that have yet to be taken, and how many should gather between updates.
  virtual double waiting() const = 0;
  virtual double interval() const = 0;
  // Replaces them, from the next update on.
  virtual void set_hotwords(std::vector<std::string> terms) = 0;
  // Says that no more audio will come.
  virtual void end() = 0;
  virtual bool ended() const = 0;
  // Ends any work in the background, as destruction does.
  virtual void stop() {}

  virtual Update update() = 0;
  // Ends the audio, and confirms the rest.
  virtual Update finish() = 0;

  // For a loop over updates: until `finished`, wait until an update is due, and call `advance`.
  // That makes an update, or the last one after the end of the audio, and returns it if it holds
  // news.
  virtual double seconds_until_due() const = 0;
  // Sleeps for up to that many seconds, and returns whether one is.
  bool wait_until_due(double seconds);
  std::optional<Update> advance();
  virtual bool finished() const = 0;

 protected:
  // An update takes no more audio than this, so that a stream which is behind still shows text.
  static constexpr double kMaxUpdateSeconds = kWindowSeconds;

  // For whatever may make an update due.
  void wake();

 private:
  std::mutex waking_;
  std::condition_variable woken_;
  std::string shown_hypothesis_;
  std::optional<double> shown_speech_since_;
};

// `poll` is called about ten times a second during an update, and may throw to cancel. Nothing is
// lost then: the next update carries on. `speakers` may be those of an earlier stream with the same
// model and options, which must have made its last update before this one makes its first.
std::shared_ptr<LiveTranscriber> open_stream(std::shared_ptr<Model> model, Options options,
                                             AudioFormat format, std::function<void()> poll,
                                             std::shared_ptr<SpeakerTracker> speakers = {});

}  // namespace harken
