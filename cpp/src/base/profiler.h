#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "base/profile.h"

namespace harken {

using Clock = std::chrono::steady_clock;

inline double seconds_between(Clock::time_point start, Clock::time_point end) {
  return std::chrono::duration<double>(end - start).count();
}

// How many values were at most each bound, and not at most the one before.
struct Histogram {
  static constexpr std::array kBounds{0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.05,
                                      0.1,    0.25,    0.5,   1.0,    2.5,  10.0,  60.0};

  std::array<int64_t, kBounds.size() + 1> counts{};
  double sum = 0;
};

using Histograms = std::map<std::string, Histogram, std::less<>>;

// The call that this thread is working for, by which its spans are labelled.
struct CallLabel {
  int64_t number = 0;
  bool is_stream = false;
};
void set_current_call(CallLabel call);

// Collects the spans and counters of all calls on a model. While it is off, a span or a counter
// costs an atomic load or two.
class Profiler {
 public:
  // Spans beyond this many are only counted, as "dropped_spans".
  static constexpr size_t kMaxSpans = 2'000'000;

  // From now on, everything is recorded by `owner` instead, under names that start with `prefix`.
  void forward_to(Profiler& owner, std::string prefix);

  bool on() const { return root().on_.load(std::memory_order_relaxed); }
  bool times_stages() const {
    return on() || root().keeps_histograms_.load(std::memory_order_relaxed);
  }
  void start();
  // Forgets what has been recorded so far, such as a warm-up.
  void restart();
  Profile stop();

  // Those of each stage's durations, and of what is observed. The first call starts them.
  Histograms histograms();
  void observe(std::string_view name, double seconds);

  void add(std::string_view name, Clock::time_point start, Clock::time_point end, double cpu);
  // These two place the span that they are given.
  void add(Profile::Operator run, Clock::time_point start, std::thread::id thread);
  void add(Profile::Pass pass, Clock::time_point start);
  void count(std::string_view name, int64_t amount = 1) {
    if (on()) increase(name, amount);
  }
  // A level that changes over time.
  void sample(std::string_view name, double value);

 private:
  // A hypothesis model may be auto, whose members forward to it in turn.
  const Profiler& root() const { return *owner_->owner_; }
  void clear();
  void increase(std::string_view name, int64_t amount);
  // With the lock held. False if there is no room, or if it began before the profile.
  bool place(Profile::Span& span, Clock::time_point start, std::thread::id thread);
  std::string prefixed(std::string_view name) const { return std::string(prefix_).append(name); }

  Profiler* owner_ = this;
  std::string prefix_;
  std::atomic<bool> on_ = false;
  std::atomic<bool> keeps_histograms_ = false;
  std::mutex mutex_;
  Clock::time_point started_;
  Clock::time_point memory_sampled_;
  std::map<std::thread::id, int> threads_;
  std::map<std::string, double, std::less<>> levels_;  // as last sampled
  Profile profile_;
  Histograms histograms_;
};

// The current call's label, or nothing.
std::string current_call();

// Times the rest of its scope.
class Stage {
 public:
  Stage(Profiler& profiler, const char* name);
  ~Stage() { switch_to(nullptr); }
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  // Ends this stage, and times what follows as another.
  void switch_to(const char* name);

 private:
  Profiler* profiler_;
  const char* name_;
  Clock::time_point start_;
  std::optional<double> cpu_start_;  // only a profile is worth the system call
};

}  // namespace harken
