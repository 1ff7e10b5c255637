#include "jobs/live/two_model_stream.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace harken {
namespace {

// The main model needs the rest of the time.
constexpr double kFastShare = 0.3;

thread_local bool is_background = false;

std::shared_ptr<Model> fast_model(Model& model, const Options& options) {
  model.engine().check_process();
  return model.hypothesis_model(
      std::u8string(options.hypothesis_model.begin(), options.hypothesis_model.end()));
}

// A drafter and token ids belong to one model.
Options for_fast_model(Options options) {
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
                               std::function<void()> poll)
    : model_(std::move(model)),
      poll_(std::move(poll)),
      words_(model_->bundle().tokenizer()),
      fast_(fast_model(*model_, options), for_fast_model(options), format, poll_,
            {.share = kFastShare}),
      main_(model_, for_main_model(std::move(options)), format, [this] { poll_main(); },
            {.share = 1,
             .give_way = [this] { const std::scoped_lock wait(fast_pass_); },
             .second_opinion = [this] { return words_.unconfirmed(); }}),
      background_([this] { confirm_in_background(); }) {}

// The caller's poll is for the caller's thread.
void TwoModelStream::poll_main() const {
  if (!is_background && poll_) poll_();
  if (is_background && stopping_) throw Error(ErrorKind::cancelled, "the stream was stopped");
}

void TwoModelStream::feed(std::span<const float> samples) {
  // If either refuses the audio, it is the one that is further behind.
  const bool main_first = main_.waiting() >= fast_.waiting();
  (main_first ? main_ : fast_).feed(samples);
  (main_first ? fast_ : main_).feed(samples);
  const std::scoped_lock lock(mutex_);
  fed_.notify_one();
}

void TwoModelStream::end() {
  main_.end();
  fast_.end();
}

void TwoModelStream::confirm_in_background() {
  is_background = true;
  try {
    for (;;) {
      {
        std::unique_lock lock(mutex_);
        fed_.wait(lock,
                  [this] { return stopping_ || (!ended() && main_.seconds_until_due() == 0); });
      }
      if (stopping_) return;
      keep(main_.update());
    }
  } catch (...) {
    failed_ = true;
  }
}

void TwoModelStream::stop() {
  if (!model_->engine().is_in_own_process()) {
    // A forked child has no such thread to wait for.
    if (background_.joinable()) background_.detach();
    return;
  }
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    fed_.notify_one();
  }
  const std::scoped_lock lock(joining_);
  if (background_.joinable()) background_.join();
}

void TwoModelStream::keep(Update update) {
  const std::scoped_lock lock(mutex_);
  words_.confirm(update.confirmed, main_.settled_time());
  confirmed_.extend(std::move(update));
}

Update TwoModelStream::take() {
  const std::scoped_lock lock(mutex_);
  Update update =
      std::exchange(confirmed_, {.language = confirmed_.language, .time = confirmed_.time});
  update.hypothesis = finished() ? std::vector<Word>() : words_.unconfirmed();
  update.lag = main_.waiting();
  return update;
}

Update TwoModelStream::update() {
  std::unique_lock pass(fast_pass_);
  const Update heard = fast_.update();
  pass.unlock();
  words_.hear(heard);
  // Once the audio has ended, or the background has failed, the caller does the main model's work.
  // So it meets any error itself.
  if (ended() || failed_) {
    stop();
    keep(main_.update());
  }
  Update update = take();
  update.time = std::max(update.time, heard.time);
  if (!update.language) update.language = heard.language;
  return update;
}

Update TwoModelStream::finish() {
  end();
  stop();
  keep(main_.finish());
  return take();
}

}  // namespace harken
