#include "engine/preemption.h"

#include <algorithm>

namespace harken {

Preemption::Claim::Claim(Preemption& way) : way_(way) {
  const std::scoped_lock lock(way_.mutex_);
  ++way_.claims_;
}

Preemption::Claim::~Claim() {
  const std::scoped_lock lock(way_.mutex_);
  if (--way_.claims_ == 0) way_.freed_.notify_all();
}

void Preemption::give_way(Profiler& profiler) {
  constexpr double kMostPatience = 0.5;
  std::unique_lock lock(mutex_);
  if (claims_ == 0) return;
  const Stage stage(profiler, "paused");
  const Clock::time_point start = Clock::now();
  patience_ = std::min(kMostPatience, patience_ + seconds_between(resumed_, start));
  freed_.wait_for(lock, std::chrono::duration<double>(patience_), [this] { return claims_ == 0; });
  resumed_ = Clock::now();
  patience_ = std::max(0.0, patience_ - seconds_between(start, resumed_));
}

}  // namespace harken
