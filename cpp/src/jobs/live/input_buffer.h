#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

#include "audio/conditioner.h"

namespace harken {

// Audio between the thread that records it and the one that transcribes it.
class InputBuffer {
 public:
  explicit InputBuffer(double max_seconds) : max_seconds_(max_seconds) {}

  // Takes the whole block, or throws and takes none of it.
  void push(const AudioBlock& block);
  // Throws as `push` would for lack of room.
  void check_room(const AudioBlock& block) const;
  void end();
  bool ended() const { return ended_; }
  double seconds() const;
  // Appends up to `max_frames` whole frames to `samples`, and after the end, a last partial one.
  void take(size_t frame, size_t max_frames, std::vector<float>& samples);

 private:
  void refuse_unless_room(const AudioBlock& block) const;  // with the lock held

  double max_seconds_;
  mutable std::mutex mutex_;
  Conditioner conditioner_;
  std::vector<float> conditioned_;
  std::deque<float> waiting_;
  std::atomic<bool> ended_ = false;
};

}  // namespace harken
