#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>

#include "backend/backend.h"
#include "profile/profiler.h"

namespace harken {

class Call;

// A model's threads work for one call at a time, so any number of calls share one thread budget.
// Calls take turns in short slices, and urgent ones go first.
class Scheduler {
 public:
  // Cancels every call, now and later.
  void close() { closed_ = true; }
  void check_open() const;

 private:
  friend class Call;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<const Call*> waiting_;
  bool busy_ = false;
  std::atomic<int> waiting_urgent_ = 0;
  std::atomic<int> waiting_ordinary_ = 0;
  std::atomic<bool> closed_ = false;
};

// One caller's claim on the scheduler. Used by one thread at a time.
class Call {
 public:
  // `poll` is called about ten times a second, also while waiting, and may throw to cancel.
  Call(Scheduler& scheduler, bool urgent, std::function<void()> poll);
  ~Call() { pause(); }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  // Returns when it is this call's turn. Work calls it every few milliseconds.
  const Checkpoint checkpoint;
  // Gives up the turn, before anything that may block.
  void pause();

 private:
  void take_turn();
  void wait_in_line();
  void check_cancelled(Clock::time_point now);

  Scheduler& scheduler_;
  bool urgent_;
  std::function<void()> poll_;
  bool has_turn_ = false;
  Clock::time_point turn_started_;
  Clock::time_point polled_;
};

// Pauses a call on every way out of a scope.
class PauseOnExit {
 public:
  explicit PauseOnExit(Call& call) : call_(call) {}
  ~PauseOnExit() { call_.pause(); }
  PauseOnExit(const PauseOnExit&) = delete;
  PauseOnExit& operator=(const PauseOnExit&) = delete;

 private:
  Call& call_;
};

}  // namespace harken
