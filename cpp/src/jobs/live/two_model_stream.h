#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "jobs/live/hypothesis_words.h"
#include "jobs/live/stream.h"

namespace harken {

// A fast model writes the hypothesis in each update. The main model confirms words on a thread of
// its own, which pauses during those updates, so the hypothesis never waits for a long pass.
class TwoModelStream final : public LiveTranscriber {
 public:
  TwoModelStream(std::shared_ptr<Model> model, Options options, AudioFormat format,
                 std::function<void()> poll, std::shared_ptr<SpeakerTracker> speakers);
  ~TwoModelStream() override { stop(); }
  TwoModelStream(const TwoModelStream&) = delete;
  TwoModelStream& operator=(const TwoModelStream&) = delete;

  const std::vector<std::string>& warnings() const override { return main_.warnings(); }
  std::shared_ptr<SpeakerTracker> speakers() const override { return main_.speakers(); }
  void feed(std::span<const float> samples) override;
  double waiting() const override;
  double interval() const override { return fast_.interval(); }
  void set_hotwords(std::vector<std::string> terms) override;
  void end() override;
  bool ended() const override { return main_.ended(); }
  void stop() override;

  Update update() override;
  Update finish() override;
  double seconds_until_due() const override;
  bool finished() const override { return main_.finished(); }

 private:
  void poll_main() const;
  bool wait_for_audio();
  void confirm_in_background();
  void wait_for_main_model();
  void keep(Update update);
  Update take();

  std::shared_ptr<Model> model_;
  std::function<void()> poll_;
  HypothesisWords words_;
  Stream fast_;
  Stream main_;
  Update heard_;  // the fast model's last

  std::mutex feeding_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Update confirmed_;  // by the main model, since the last update
  std::atomic<bool> has_news_ = false;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> stopping_ = false;

  std::mutex joining_;
  std::thread background_;
};

}  // namespace harken
