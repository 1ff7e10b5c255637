#pragma once

#include <array>
#include <optional>

namespace harken {

// Most urgent first. A call that is neither live nor urgent starts as `first_window`.
enum Priority { kLive, kUrgent, kFirstWindow, kBulk, kPriorities };

// Divides the time among the priorities that have work, by their weights, so none starves. One that
// has been idle gets a head start on those below it, so that brief work is not interrupted.
// This is stride scheduling: the priority with the least weighted time runs.
class FairShare {
 public:
  void activate(Priority priority);
  void deactivate(Priority priority) { active_[priority] = false; }
  void charge(Priority priority, double seconds);
  // Which should run now. `running` keeps its turn until it is well ahead.
  std::optional<Priority> next(std::optional<Priority> running) const;

 private:
  std::array<bool, kPriorities> active_{};
  std::array<double, kPriorities> times_{};  // seconds used, over the weight
};

}  // namespace harken
