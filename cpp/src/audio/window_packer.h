#pragma once

#include <deque>
#include <optional>

#include "audio/audio_window.h"

namespace harken {

// Joins short windows of speech, such as one side of a call, leaving out the pauses between them. A
// turn is recognised better beside its neighbours than alone, and one search costs less than many.
class WindowPacker {
 public:
  void push(AudioWindow window, bool may_join);
  // Says that no later window starts before this sample.
  void advance_to(int64_t position);
  std::optional<AudioWindow> next();

  bool empty() const { return !open_ && ready_.empty(); }
  // Of the first window that it holds.
  std::optional<int64_t> start() const;

 private:
  void close();

  std::optional<AudioWindow> open_;
  int64_t open_end_ = 0;  // on the recording's clock
  std::deque<AudioWindow> ready_;
};

}  // namespace harken
