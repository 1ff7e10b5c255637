#include "jobs/file/pipeline.h"

#include <algorithm>

#include "recognition/recognizer.h"
#include "speakers/setup.h"

namespace harken {

Pipeline::Pipeline(std::shared_ptr<Model> model, Options options, Callbacks callbacks,
                   bool early_text)
    : model_(std::move(model)),
      recognizer_(model_->open_recognizer(std::move(options))),
      callbacks_(std::move(callbacks)),
      call_(model_->engine(), recognizer_->options().urgent ? kUrgent : kFirstWindow,
            callbacks_.poll),
      // Speakers are only known at the end.
      awaits_first_segment_(early_text && !recognizer_->options().labels_speakers()) {}

std::optional<Pipeline::Event> Pipeline::next() {
  model_->engine().check_process();
  const PauseOnExit pause(call_);
  if (recognizer_->options().hears_voices() && !speakers_) {
    speakers_ = prepare_speakers(*model_, recognizer_->options(), call_.yield);
  }
  while (events_.empty()) {
    if (inputs_ended_ && recordings_.empty()) return std::nullopt;
    running_.clear();
    voters_.clear();
    for (auto& [input, recording] : recordings_) {
      recording.list_running(running_);
      if (recording.voter()) voters_.push_back(&recording);
    }
    if (!wants_windows() || !fill()) voters_.empty() ? decode() : vote();
    collect();
    report_progress();
  }
  awaits_first_segment_ = false;
  Event event = std::move(events_.front());
  events_.pop_front();
  return event;
}

// If windows are cheaper to encode together, the batch is refilled only once half of it is done.
bool Pipeline::wants_windows() {
  const size_t batch_size = awaits_first_segment_ ? 1 : recognizer_->options().batch_size;
  const size_t size = running_.size() + voters_.size();
  const bool waits = model_->engine().backend().capabilities().encodes_together;
  is_filling_ = size < batch_size && (is_filling_ || !waits || size <= batch_size / 2);
  return is_filling_;
}

// Takes one step towards adding a window to the batch, preferring earlier inputs. Returns false if
// no window can be added now.
bool Pipeline::fill() {
  for (auto& [input, recording] : recordings_) {
    try {
      if (recording.advance(call_)) return true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::audio) throw;
      events_.push_back({input, error});
      finished_seconds_ += recording.seconds_done();
      recordings_.erase(events_.back().input);
      return true;
    }
  }
  if (inputs_ended_ || std::ssize(recordings_) >= recognizer_->options().batch_size) return false;
  call_.pause();
  std::unique_ptr<AudioSource> source = callbacks_.next_source();
  inputs_ended_ = !source;
  if (source)
    recordings_.try_emplace(inputs_++, *recognizer_, speakers_ ? &*speakers_ : nullptr,
                            std::move(source));
  return true;
}

void Pipeline::vote() {
  std::vector<Task*> searches;
  for (const Recording* recording : voters_) {
    if (Task* search = recording->voter()->language_task()) searches.push_back(search);
  }
  for (; !searches.empty(); std::erase_if(searches, std::mem_fn(&Task::done))) {
    call_.decode(searches);
  }
  for (Recording* recording : voters_) recording->vote(call_);
}

void Pipeline::decode() {
  if (running_.empty()) return;
  std::vector<Task*> searches(running_.size());
  std::ranges::transform(running_, searches.begin(), &WindowJob::task);
  call_.decode(searches);
  for (WindowJob* job : running_) {
    if (job->task()->done()) job->advance(call_);
  }
}

void Pipeline::collect() {
  for (auto entry = recordings_.begin(); entry != recordings_.end();) {
    auto& [input, recording] = *entry;
    for (Segment& segment : recording.collect(call_)) {
      events_.push_back({input, std::move(segment)});
    }
    if (!recording.done()) {
      ++entry;
      continue;
    }
    events_.push_back({input, recording.summary()});
    finished_seconds_ += recording.summary().duration;
    entry = recordings_.erase(entry);
  }
}

void Pipeline::report_progress() {
  if (!callbacks_.progress) return;
  double seconds = finished_seconds_;
  for (const auto& [input, recording] : recordings_) seconds += recording.seconds_done();
  if (seconds <= reported_seconds_) return;
  reported_seconds_ = seconds;
  call_.pause();
  callbacks_.progress(seconds);
}

}  // namespace harken
