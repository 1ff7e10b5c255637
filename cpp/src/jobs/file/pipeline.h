#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <variant>

#include "base/error.h"
#include "jobs/file/recording.h"

namespace harken {

// Transcribes recordings of any length and number, in one batch of windows that is refilled as they
// end. All work happens inside `next`, and destroying the pipeline cancels what is left.
class Pipeline {
 public:
  struct Callbacks {
    // The next input, or null after the last. Called when there is room for it in the batch.
    std::function<std::unique_ptr<AudioSource>()> next_source;
    // Seconds of audio finished, summed over the inputs.
    std::function<void(double)> progress;
    // Called about ten times a second; may throw to cancel.
    std::function<void()> poll;
  };

  // Each input gives its segments in order, then a Summary or the Error that its audio caused.
  // The events of different inputs may interleave.
  struct Event {
    size_t input;
    std::variant<Segment, Summary, Error> content;
  };

  // With `early_text`, windows are decoded one at a time until there is a first segment to show.
  Pipeline(std::shared_ptr<Model> model, Options options, Callbacks callbacks,
           bool early_text = false);

  // Returns nullopt when all inputs are done. If it throws, the pipeline can only be destroyed.
  std::optional<Event> next();

 private:
  bool wants_windows();
  bool fill();
  void vote();
  void decode();
  void collect();
  void report_progress();

  std::shared_ptr<Model> model_;
  std::unique_ptr<Recognizer> recognizer_;
  Callbacks callbacks_;
  Call call_;
  bool awaits_first_segment_;
  std::optional<SpeakerSetup> speakers_;
  std::map<size_t, Recording> recordings_;
  size_t inputs_ = 0;
  bool inputs_ended_ = false;
  std::vector<WindowJob*> running_;
  std::vector<Recording*> voters_;
  bool is_filling_ = false;
  std::deque<Event> events_;
  double finished_seconds_ = 0;
  double reported_seconds_ = 0;
};

}  // namespace harken
