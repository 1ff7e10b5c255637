#include "jobs/live/input_buffer.h"

#include <algorithm>
#include <string>

#include "base/error.h"

namespace harken {

void InputBuffer::check_room(const AudioBlock& block) const {
  const std::scoped_lock lock(mutex_);
  refuse_unless_room(block);
}

void InputBuffer::refuse_unless_room(const AudioBlock& block) const {
  if (ended_) throw Error(ErrorKind::option, "the stream has ended, and takes no more audio");
  if (to_seconds(std::ssize(waiting_)) + static_cast<double>(block.frames()) / block.rate >
      max_seconds_) {
    throw Error(ErrorKind::audio,
                "this audio was refused, because more than " +
                    std::to_string(static_cast<int>(max_seconds_)) +
                    " s (max_backlog) would be waiting; take updates, feed more slowly, or use a "
                    "smaller model");
  }
}

void InputBuffer::push(const AudioBlock& block) {
  const std::scoped_lock lock(mutex_);
  refuse_unless_room(block);
  conditioned_.clear();
  conditioner_.push(block, conditioned_);
  waiting_.insert(waiting_.end(), conditioned_.begin(), conditioned_.end());
}

void InputBuffer::end() {
  const std::scoped_lock lock(mutex_);
  ended_ = true;
  conditioned_.clear();
  conditioner_.flush(conditioned_);
  waiting_.insert(waiting_.end(), conditioned_.begin(), conditioned_.end());
}

double InputBuffer::seconds() const {
  const std::scoped_lock lock(mutex_);
  return to_seconds(std::ssize(waiting_));
}

void InputBuffer::take(size_t frame, size_t max_frames, std::vector<float>& samples) {
  const std::scoped_lock lock(mutex_);
  const size_t ready = ended_ ? waiting_.size() : waiting_.size() / frame * frame;
  const auto end = waiting_.begin() + std::min(ready, max_frames * frame);
  samples.insert(samples.end(), waiting_.begin(), end);
  waiting_.erase(waiting_.begin(), end);
}

}  // namespace harken
