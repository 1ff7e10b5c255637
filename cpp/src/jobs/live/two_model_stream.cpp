#include "jobs/live/two_model_stream.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace harken {
namespace {

// Of the time. The main model needs the rest.
constexpr double kFastShare = 0.22;

thread_local bool is_background = false;

std::shared_ptr<Model> fast_model(Model& model, const Options& options) {
  model.engine().check_process();
  return model.hypothesis_model(utf8_path(options.hypothesis_model));
}

// A drafter and token ids belong to one model, and only confirmed words have speakers.
Options for_fast_model(Options options) {
  options.speakers = {};
  options.drafter = "auto";
  options.suppress_tokens = Options().suppress_tokens;
  return options;
}

Options for_main_model(Options options) {
  options.update_interval.reset();
  return options;
}

}  // namespace

TwoModelStream::TwoModelStream(std::shared_ptr<Model> model, Options options, AudioFormat format,
                               std::function<void()> poll, std::shared_ptr<SpeakerTracker> speakers)
    : model_(std::move(model)),
      poll_(std::move(poll)),
      fast_(fast_model(*model_, options), for_fast_model(options), format, poll_,
            {.share = kFastShare}),
      main_(model_, for_main_model(std::move(options)), format, [this] { poll_main(); },
            {.share = 1,
             .give_way = [this] { model_->preemption().give_way(model_->engine().profiler()); },
             .other_words = [this] { return words_.unconfirmed(); },
             .speakers = std::move(speakers)}),
      background_([this] { confirm_in_background(); }) {}

// The caller's poll is for the caller's thread.
void TwoModelStream::poll_main() const {
  if (!is_background && poll_) poll_();
  if (is_background && stopping_) throw Error(ErrorKind::cancelled, "the stream was stopped");
}

void TwoModelStream::feed(std::span<const float> samples) {
  model_->engine().check_process();
  const std::scoped_lock lock(feeding_, mutex_);
  main_.check_room(samples);
  fast_.feed(samples);
  main_.feed(samples);
  changed_.notify_all();
  wake();
}

void TwoModelStream::set_hotwords(std::vector<std::string> terms) {
  fast_.set_hotwords(terms);
  main_.set_hotwords(std::move(terms));
}

void TwoModelStream::end() {
  const std::scoped_lock lock(feeding_);
  main_.end();
  fast_.end();
  wake();
}

double TwoModelStream::waiting() const {
  const double main_waiting = main_.waiting();
  return ended() ? main_waiting : fast_.waiting();
}

double TwoModelStream::seconds_until_due() const {
  model_->engine().check_open();
  return has_news_ || failed_ ? 0 : fast_.seconds_until_due();
}

// Returns false if the stream is stopping.
bool TwoModelStream::wait_for_audio() {
  // When feeding pauses for this long, even less than an interval's audio is taken.
  constexpr std::chrono::milliseconds kPause{400};
  std::unique_lock lock(mutex_);
  while (!stopping_ && !ended() && main_.seconds_until_due() > 0) {
    if (main_.waiting() < kVoiceFrameSeconds) {
      changed_.wait(lock);
    } else if (changed_.wait_for(lock, kPause) == std::cv_status::timeout) {
      break;
    }
  }
  return !stopping_ && !ended();
}

void TwoModelStream::confirm_in_background() {
  is_background = true;
  try {
    while (wait_for_audio()) keep(main_.update());
  } catch (...) {
    failed_ = true;
    wake();
  }
}

// Audio that comes faster than the main model can take it must pile up where the caller sees it.
void TwoModelStream::wait_for_main_model() {
  constexpr std::chrono::milliseconds kPollInterval{100};
  while (main_.waiting() > kMaxUpdateSeconds && !ended() && !failed_ && !stopping_ && !has_news_) {
    poll_main();
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, kPollInterval);
  }
}

void TwoModelStream::stop() {
  if (!model_->engine().is_in_own_process()) return;
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
  }
  const std::scoped_lock lock(joining_);
  if (background_.joinable()) background_.join();
}

void TwoModelStream::keep(Update update) {
  const std::scoped_lock lock(mutex_);
  words_.confirm(update.confirmed, main_.settled_time());
  if (!update.confirmed.empty() || !update.dropped.empty() || update.utterance_ended)
    has_news_ = true;
  confirmed_.extend(std::move(update));
  changed_.notify_all();
  wake();
}

Update TwoModelStream::take() {
  const std::scoped_lock lock(mutex_);
  has_news_ = false;
  Update update =
      std::exchange(confirmed_, {.language = confirmed_.language, .time = confirmed_.time});
  update.hypothesis = finished() ? std::vector<Word>() : words_.unconfirmed();
  update.lag = main_.waiting();
  update.time = std::max(update.time, heard_.time);
  update.speech_since = finished() ? std::nullopt : heard_.speech_since;
  if (!update.language) update.language = heard_.language;
  return update;
}

Update TwoModelStream::update() {
  model_->engine().check_process();
  wait_for_main_model();
  if (ended() || failed_) {
    // The caller does the main model's work from now on, and so meets any error itself.
    stop();
    keep(main_.update());
  }
  const bool is_far_behind = main_.waiting() > kMaxUpdateSeconds;
  if (!ended() && !is_far_behind && (!has_news_ || fast_.seconds_until_due() == 0)) {
    const Preemption::Claim claim(model_->preemption());
    heard_ = fast_.update();
    words_.hear(heard_);
  }
  return take();
}

Update TwoModelStream::finish() {
  model_->engine().check_process();
  end();
  stop();
  keep(main_.finish());
  return take();
}

}  // namespace harken
