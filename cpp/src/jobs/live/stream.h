#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "jobs/live/input_buffer.h"
#include "jobs/live/live_transcriber.h"
#include "jobs/live/pass_record.h"
#include "jobs/live/utterance.h"

namespace harken {

// How a stream shares its work with other streams. By default it works alone.
struct StreamSharing {
  // Of the time, for its passes. The rest keeps a slow pass from building a backlog.
  double share = 0.9;
  // Blocks while the other stream works.
  std::function<void()> give_way;
  // The other model's words for the audio that this stream has not confirmed.
  std::function<std::vector<Word>()> other_words;
  // Those that an earlier stream heard.
  std::shared_ptr<SpeakerTracker> speakers;
};

// Live transcription by one model. Voice activity cuts the audio into utterances, and the model
// runs only within those.
class Stream final : public LiveTranscriber {
 public:
  Stream(std::shared_ptr<Model> model, Options options, AudioFormat format,
         std::function<void()> poll, StreamSharing sharing = {});

  const std::vector<std::string>& warnings() const override { return warnings_; }
  std::shared_ptr<SpeakerTracker> speakers() const override { return speakers_; }
  void feed(std::span<const float> samples) override;
  double waiting() const override;
  double interval() const override;
  void set_hotwords(std::vector<std::string> terms) override;
  void end() override;
  bool ended() const override { return input_.ended(); }

  Update update() override;
  Update finish() override;
  double seconds_until_due() const override;
  bool finished() const override { return finished_; }

  void check_room(std::span<const float> samples) const {
    input_.check_room({samples, format_.channels, format_.rate});
  }
  // The time before which no more words will be confirmed.
  double settled_time() const { return utterance_.settled_time(); }

 private:
  bool receive();
  void append(std::span<const float> frame, float speech);
  bool is_long_pause() const;
  bool is_behind() const;
  void look_for_ending();
  void note_pass(double seconds);
  Update report(PassRecord& record);

  std::shared_ptr<Model> model_;
  std::unique_ptr<Recognizer> recognizer_;
  AudioFormat format_;
  StreamSharing sharing_;
  Call call_;
  std::mutex hotwords_mutex_;
  std::optional<std::vector<std::string>> new_hotwords_;  // for the next update
  InputBuffer input_;
  VoiceActivity voice_activity_;
  // Scored, and heard up to `next_frame_`.
  std::vector<float> received_;
  std::vector<float> scores_;
  size_t next_frame_ = 0;

  LiveBuffer audio_;
  std::shared_ptr<SpeakerTracker> speakers_;  // may be null
  std::vector<std::string> warnings_;
  UpdateWriter writer_;
  Utterance utterance_;
  std::optional<std::string> language_;  // of the latest confirmed words, once it is known
  std::vector<Word> recorded_hypothesis_;
  bool has_begun_ = false;
  std::optional<double> speech_since_;  // none between utterances
  bool revised_ = true;                 // since the last frame
  int voiced_frames_ = 0;               // in a row, at the end
  int quiet_frames_ = 0;
  std::atomic<double> pass_seconds_ = 0;  // with any wait for other calls
  std::atomic<bool> finished_ = false;
  int slow_passes_ = 0;  // in a row
  bool warned_ = false;
};

}  // namespace harken
