#pragma once

#include "base/profiler.h"
#include "jobs/live/update.h"

namespace harken {

// Tells the profiler of one pass over a stream.
class PassRecord {
 public:
  // With the seconds of audio that earlier passes took, and those that wait for this one.
  PassRecord(Profiler& profiler, double heard, double waiting);
  // `shown` is the hypothesis of the last recorded pass, and becomes this one's.
  void finish(const Update& update, std::vector<Word>& shown);

 private:
  Profiler& profiler_;
  bool is_recorded_;
  double fed_;
  double cpu_wait_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace harken
