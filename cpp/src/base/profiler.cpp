#include "base/profiler.h"

#include <utility>

#include "base/error.h"

namespace harken {

void Profiler::forward_to(Profiler& owner, std::string prefix) {
  owner_ = &owner;
  prefix_ = std::move(prefix);
}

void Profiler::start() {
  const std::scoped_lock lock(mutex_);
  if (on_) throw Error(ErrorKind::option, "this model is already being profiled");
  profile_ = {};
  threads_.clear();
  started_ = Clock::now();
  on_ = true;
}

Profile Profiler::stop() {
  const std::scoped_lock lock(mutex_);
  on_ = false;
  return std::exchange(profile_, {});
}

void Profiler::add(std::string_view name, Clock::time_point start, Clock::time_point end,
                   std::string_view node, std::thread::id thread) {
  if (!on()) return;
  if (owner_ != this)
    return owner_->add(std::string(prefix_).append(name), start, end, node, thread);
  const std::scoped_lock lock(mutex_);
  if (start < started_) return;
  if (profile_.spans.size() == kMaxSpans) {
    ++profile_.counters["dropped_spans"];
    return;
  }
  const int number = threads_.try_emplace(thread, static_cast<int>(threads_.size())).first->second;
  profile_.spans.push_back({std::string(name), seconds_between(started_, start),
                            seconds_between(start, end), number, std::string(node)});
}

void Profiler::increase(std::string_view name, int64_t amount) {
  if (owner_ != this) return owner_->increase(std::string(prefix_).append(name), amount);
  const std::scoped_lock lock(mutex_);
  profile_.counters[std::string(name)] += amount;
}

}  // namespace harken
