#pragma once

#include <condition_variable>
#include <mutex>

#include "base/profiler.h"

namespace harken {

// Lets brief work on one engine have the cores while long work on another stands still. The long
// work stands still for at most half of the time, so that it cannot starve.
class Preemption {
 public:
  // Has the right of way for the rest of its scope.
  class Claim {
   public:
    explicit Claim(Preemption& way);
    ~Claim();
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;

   private:
    Preemption& way_;
  };

  // The long work calls this every few milliseconds.
  void give_way(Profiler& profiler);

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  int claims_ = 0;
  double patience_ = 0;  // the seconds that may still be spent waiting
  Clock::time_point resumed_;
};

}  // namespace harken
