#include "model/scheduler.h"

#include <algorithm>

#include "error.h"

namespace harken {
namespace {

constexpr std::chrono::milliseconds kPollInterval{100};
// Long enough that a call gets its weights and keys back into the caches.
constexpr std::chrono::milliseconds kSlice{100};

}  // namespace

void Scheduler::check_open() const {
  if (closed_) throw Error(ErrorKind::cancelled, "the model was closed");
}

Call::Call(Scheduler& scheduler, bool urgent, std::function<void()> poll)
    : checkpoint([this] { take_turn(); }),
      scheduler_(scheduler),
      urgent_(urgent),
      poll_(std::move(poll)) {}

void Call::pause() {
  if (!has_turn_) return;
  const std::scoped_lock lock(scheduler_.mutex_);
  has_turn_ = scheduler_.busy_ = false;
  scheduler_.changed_.notify_all();
}

void Call::check_cancelled(Clock::time_point now) {
  scheduler_.check_open();
  if (!poll_ || now - polled_ < kPollInterval) return;
  polled_ = now;
  poll_();
}

void Call::take_turn() {
  const Clock::time_point now = Clock::now();
  check_cancelled(now);
  if (has_turn_) {
    const bool overtaken = !urgent_ && scheduler_.waiting_urgent_ > 0;
    const int equals = urgent_ ? scheduler_.waiting_urgent_ : scheduler_.waiting_ordinary_;
    if (!overtaken && (equals == 0 || now - turn_started_ < kSlice)) return;
    pause();
  }
  wait_in_line();
  has_turn_ = true;
  turn_started_ = Clock::now();
}

void Call::wait_in_line() {
  std::list<const Call*>& line = scheduler_.waiting_;
  std::atomic<int>& count = urgent_ ? scheduler_.waiting_urgent_ : scheduler_.waiting_ordinary_;
  std::unique_lock lock(scheduler_.mutex_);
  const auto place = line.insert(
      std::ranges::find_if(line, [this](const Call* other) { return urgent_ && !other->urgent_; }),
      this);
  ++count;
  const auto leave = [&] {
    line.erase(place);
    --count;
  };
  const auto is_next = [&] { return !scheduler_.busy_ && line.front() == this; };
  while (!scheduler_.changed_.wait_for(lock, kPollInterval, is_next)) {
    lock.unlock();
    try {
      check_cancelled(Clock::now());
    } catch (...) {
      lock.lock();
      leave();
      scheduler_.changed_.notify_all();
      throw;
    }
    lock.lock();
  }
  leave();
  scheduler_.busy_ = true;
}

}  // namespace harken
