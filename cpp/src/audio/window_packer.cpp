#include "audio/window_packer.h"

#include <utility>

#include "audio/speech_map.h"
#include "audio/window_splitter.h"

namespace harken {

void WindowPacker::push(AudioWindow window, bool may_join) {
  // What may be noise is judged by itself.
  may_join &= !window.is_continued && SpeechMap(window.speech).level() >= Speech::word;
  advance_to(window.start);
  if (open_ &&
      (!may_join || open_->span().frames() + window.span().frames() > WindowSplitter::kLatestCut))
    close();
  open_end_ = window.start + std::ssize(window.samples);
  if (!open_) {
    open_ = std::move(window);
  } else {
    open_->splices.push_back({open_->span().frames(), window.start});
    open_->samples.insert(open_->samples.end(), window.samples.begin(), window.samples.end());
    open_->speech.insert(open_->speech.end(), window.speech.begin(), window.speech.end());
  }
  if (!may_join) close();
}

void WindowPacker::advance_to(int64_t position) {
  // Text waits no longer than this for a turn that might join it.
  constexpr int64_t kLongestPause = to_samples(20);
  if (open_ && position - open_end_ > kLongestPause) close();
}

void WindowPacker::close() {
  if (open_) ready_.push_back(std::move(*open_));
  open_.reset();
}

std::optional<int64_t> WindowPacker::start() const {
  if (!ready_.empty()) return ready_.front().start;
  return open_ ? std::optional(open_->start) : std::nullopt;
}

std::optional<AudioWindow> WindowPacker::next() {
  if (ready_.empty()) return std::nullopt;
  AudioWindow window = std::move(ready_.front());
  ready_.pop_front();
  return window;
}

}  // namespace harken
