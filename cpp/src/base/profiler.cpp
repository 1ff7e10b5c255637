#include "base/profiler.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/process.h"

namespace harken {
namespace {

thread_local CallLabel call_label;

}  // namespace

void set_current_call(CallLabel call) { call_label = call; }

std::string current_call() {
  if (call_label.number == 0) return {};
  return (call_label.is_stream ? "stream " : "call ") + std::to_string(call_label.number);
}

void Profiler::forward_to(Profiler& owner, std::string prefix) {
  owner_ = &owner;
  prefix_ = std::move(prefix);
}

void Profiler::start() {
  const std::scoped_lock lock(mutex_);
  if (on_) throw Error(ErrorKind::option, "this model is already being profiled");
  clear();
  on_ = true;
}

void Profiler::restart() {
  const std::scoped_lock lock(mutex_);
  clear();
}

void Profiler::clear() {
  profile_ = {.cpu_wait = cpu_wait_seconds()};
  threads_.clear();
  levels_.clear();
  started_ = Clock::now();
  memory_sampled_ = {};
}

Profile Profiler::stop() {
  const std::scoped_lock lock(mutex_);
  on_ = false;
  profile_.cpu_wait = std::max(0.0, cpu_wait_seconds() - profile_.cpu_wait);
  return std::exchange(profile_, {});
}

Histograms Profiler::histograms() {
  const std::scoped_lock lock(mutex_);
  keeps_histograms_ = true;
  return histograms_;
}

// NOLINTBEGIN(misc-no-recursion): each goes to the owner, of which there are at most two
void Profiler::observe(std::string_view name, double seconds) {
  if (owner_ != this) return owner_->observe(prefixed(name), seconds);
  if (!keeps_histograms_) return;
  const std::scoped_lock lock(mutex_);
  auto found = histograms_.find(name);
  if (found == histograms_.end()) found = histograms_.emplace(name, Histogram()).first;
  ++found->second
        .counts[std::ranges::lower_bound(Histogram::kBounds, seconds) - Histogram::kBounds.begin()];
  found->second.sum += seconds;
}

bool Profiler::place(Profile::Span& span, Clock::time_point start, std::thread::id thread) {
  if (!on_ || start < started_) return false;
  if (profile_.spans.size() + profile_.operators.size() >= kMaxSpans) {
    ++profile_.counters["dropped_spans"];
    return false;
  }
  span.start = seconds_between(started_, start);
  span.thread = threads_.try_emplace(thread, static_cast<int>(threads_.size())).first->second;
  return true;
}

void Profiler::add(std::string_view name, Clock::time_point start, Clock::time_point end,
                   double cpu) {
  if (owner_ != this) return owner_->add(prefixed(name), start, end, cpu);
  observe(name, seconds_between(start, end));
  if (!on()) return;
  Profile::Span span{.name = std::string(name),
                     .duration = seconds_between(start, end),
                     .cpu = cpu,
                     .call = current_call()};
  const std::scoped_lock lock(mutex_);
  if (!place(span, start, std::this_thread::get_id())) return;
  profile_.spans.push_back(std::move(span));
  if (end - memory_sampled_ < std::chrono::milliseconds(100)) return;
  memory_sampled_ = end;
  if (const double bytes = resident_bytes(); bytes > 0) {
    profile_.samples.push_back({"memory (MB)", seconds_between(started_, end), bytes / 1e6});
  }
}

void Profiler::add(Profile::Operator run, Clock::time_point start, std::thread::id thread) {
  run.layer.insert(0, prefix_);
  if (owner_ != this) return owner_->add(std::move(run), start, thread);
  const std::scoped_lock lock(mutex_);
  if (place(run.span, start, thread)) profile_.operators.push_back(std::move(run));
}

void Profiler::add(Profile::Pass pass, Clock::time_point start) {
  pass.is_hypothesis_model |= prefix_ == "hypothesis_";
  if (owner_ != this) return owner_->add(std::move(pass), start);
  const std::scoped_lock lock(mutex_);
  if (place(pass.span, start, std::this_thread::get_id()))
    profile_.passes.push_back(std::move(pass));
}

void Profiler::increase(std::string_view name, int64_t amount) {
  if (owner_ != this) return owner_->increase(prefixed(name), amount);
  const std::scoped_lock lock(mutex_);
  profile_.counters[std::string(name)] += amount;
}

void Profiler::sample(std::string_view name, double value) {
  if (!on()) return;
  if (owner_ != this) return owner_->sample(prefixed(name), value);
  const std::scoped_lock lock(mutex_);
  const auto [level, is_new] = levels_.try_emplace(std::string(name), value);
  if ((!is_new && std::exchange(level->second, value) == value) ||
      profile_.samples.size() >= kMaxSpans)
    return;
  profile_.samples.push_back({level->first, seconds_between(started_, Clock::now()), value});
}
// NOLINTEND(misc-no-recursion)

Stage::Stage(Profiler& profiler, const char* name)
    : profiler_(profiler.times_stages() ? &profiler : nullptr), name_(name) {
  if (!profiler_) return;
  start_ = Clock::now();
  if (profiler.on()) cpu_start_ = thread_cpu_seconds();
}

void Stage::switch_to(const char* name) {
  if (!profiler_) return;
  const double cpu = cpu_start_ ? thread_cpu_seconds() : 0;
  const Clock::time_point now = Clock::now();
  profiler_->add(name_, start_, now, cpu - cpu_start_.value_or(0));
  name_ = name;
  start_ = now;
  if (cpu_start_) cpu_start_ = cpu;
}

}  // namespace harken
