#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace harken {

using Clock = std::chrono::steady_clock;

inline double seconds_between(Clock::time_point start, Clock::time_point end) {
  return std::chrono::duration<double>(end - start).count();
}

struct Profile {
  struct Span {
    std::string name;
    double start = 0;  // seconds since profiling began
    double duration = 0;
    int thread = 0;    // numbered as they appear
    std::string node;  // in the back end's graph, if the span is one of its operators
  };

  std::vector<Span> spans;
  std::map<std::string, int64_t, std::less<>> counters;
};

// Collects the spans and counters of all calls on a model. While it is off, a span or a counter
// costs one atomic load.
class Profiler {
 public:
  // Spans beyond this many are only counted, as "dropped_spans".
  static constexpr size_t kMaxSpans = 2'000'000;

  // From now on, everything is recorded by `owner` instead, under names that start with `prefix`.
  void forward_to(Profiler& owner, std::string prefix);

  bool on() const { return owner_->on_.load(std::memory_order_relaxed); }
  void start();
  Profile stop();

  void add(std::string_view name, Clock::time_point start, Clock::time_point end,
           std::string_view node = {}, std::thread::id thread = std::this_thread::get_id());
  void count(std::string_view name, int64_t amount = 1) {
    if (on()) increase(name, amount);
  }

 private:
  void increase(std::string_view name, int64_t amount);

  Profiler* owner_ = this;
  std::string prefix_;
  std::atomic<bool> on_ = false;
  std::mutex mutex_;
  Clock::time_point started_;
  std::map<std::thread::id, int> threads_;
  Profile profile_;
};

// Times the rest of its scope.
class Stage {
 public:
  Stage(Profiler& profiler, const char* name)
      : profiler_(profiler.on() ? &profiler : nullptr), name_(name) {
    if (profiler_) start_ = Clock::now();
  }
  ~Stage() { switch_to(nullptr); }
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  // Ends this stage, and times what follows as another.
  void switch_to(const char* name) {
    if (!profiler_) return;
    const Clock::time_point now = Clock::now();
    profiler_->add(name_, start_, now);
    name_ = name;
    start_ = now;
  }

 private:
  Profiler* profiler_;
  const char* name_;
  Clock::time_point start_;
};

}  // namespace harken
