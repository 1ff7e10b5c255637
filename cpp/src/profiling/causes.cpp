#include "profiling/causes.h"

#include <algorithm>
#include <span>

namespace harken {
namespace {

#ifdef _WIN32
constexpr bool kHasFineCpuClock = false;  // it ticks less often than most spans last
#else
constexpr bool kHasFineCpuClock = true;
#endif

double end_of(const Profile::Span& span) { return span.start + span.duration; }

// Each thread's spans, in the order of their starts, with the outer ones first.
std::map<int, std::vector<const Profile::Span*>> by_thread(const Profile& profile) {
  std::map<int, std::vector<const Profile::Span*>> threads;
  for (const Profile::Span& span : profile.spans) threads[span.thread].push_back(&span);
  for (auto& [thread, spans] : threads) {
    std::ranges::sort(spans, {}, [](const Profile::Span* span) {
      return std::pair(span->start, -span->duration);
    });
  }
  return threads;
}

// A span counts without those that it encloses. `cpu_wait` is that of all the threads.
Causes split_spans(std::span<const Profile::Span* const> spans, double cpu_wait,
                   const Profile& profile) {
  std::vector<std::pair<double, double>> own;  // wall and CPU time
  std::vector<size_t> open;
  for (const Profile::Span* span : spans) {
    while (!open.empty() && end_of(*spans[open.back()]) < span->start + span->duration / 2)
      open.pop_back();
    if (!open.empty()) {
      own[open.back()].first -= span->duration;
      own[open.back()].second -= span->cpu;
    }
    open.push_back(own.size());
    own.emplace_back(span->duration, span->cpu);
  }
  Causes causes;
  for (size_t i = 0; i < spans.size(); ++i) {
    const std::string& name = spans[i]->name;
    const double wall = std::max(own[i].first, 0.0);
    if (name.ends_with("waiting")) {
      causes.other_calls += wall;
      continue;
    }
    // A stream is paused while its hypothesis model computes.
    const bool is_all_work = profile.is_on_device || !kHasFineCpuClock || name.ends_with("paused");
    const double working = is_all_work ? wall : std::clamp(own[i].second, 0.0, wall);
    causes.stages[name.ends_with("update") ? "other" : name] += working;
    causes.cpu_wait += wall - working;
  }
  // The calling thread spins while it waits for a helper that has no CPU, which looks like work.
  const double computing = causes.computing();
  const double hidden = std::clamp(cpu_wait / profile.threads - causes.cpu_wait, 0.0, computing);
  if (hidden == 0) return causes;
  for (auto& [name, seconds] : causes.stages) seconds *= 1 - hidden / computing;
  causes.cpu_wait += hidden;
  return causes;
}

// The time for which recordings were under way, up to any moment. They take CPUs from a stream that
// has the turn: they detect speech outside their turns, and their threads spin after a pause.
class RecordingWork {
 public:
  explicit RecordingWork(const Profile& profile) {
    std::map<std::string, std::pair<double, double>> extents;
    std::map<double, int> changes;  // in the number under way
    for (const Profile::Span& span : profile.spans) {
      if (!span.call.starts_with("call")) continue;
      auto& [start, end] = extents.try_emplace(span.call, span.start, 0).first->second;
      start = std::min(start, span.start);
      end = std::max(end, end_of(span));
    }
    for (const auto& [call, extent] : extents) {
      ++changes[extent.first];
      --changes[extent.second];
    }
    for (const auto& [time, change] : changes) {
      steps_.push_back({time, until(time), (steps_.empty() ? 0 : steps_.back().working) + change});
    }
  }

  double until(double time) const {
    const auto next = std::ranges::upper_bound(steps_, time, {}, &Step::time);
    if (next == steps_.begin()) return 0;
    const Step& last = *(next - 1);
    return last.seconds + last.working * (time - last.time);
  }

 private:
  struct Step {
    double time;
    double seconds;
    int working;
  };

  std::vector<Step> steps_;
};

// A pass on its stream's clock.
struct TimedPass {
  double start;
  double end;
  double heard;
  Causes causes;
};

TimedPass place_pass(const Profile::Pass& pass, std::span<const Profile::Span* const> spans,
                     double earliest, const Profile& profile) {
  const auto at = [&](double time) {
    return std::ranges::lower_bound(spans, time, {}, &Profile::Span::start);
  };
  Causes causes = split_spans({at(pass.span.start), at(end_of(pass.span))}, pass.cpu_wait, profile);
  causes.stages["other"] +=
      std::max(0.0, pass.span.duration - causes.other_calls - causes.cpu_wait - causes.computing());
  const double start = std::max(pass.fed, earliest);
  return {start, start + causes.other_calls + causes.cpu_wait + causes.computing(), pass.heard,
          std::move(causes)};
}

// The last pass confirmed the word. It needed that one, and the first that heard all of it. The
// time between those two is the rule's.
Causes split_delay(std::span<const TimedPass> passes, double word_end) {
  const auto last = passes.end() - 1;
  const auto first =
      std::min(std::ranges::lower_bound(passes, word_end, {}, &TimedPass::heard), last);
  Causes causes;
  double time = word_end;
  const auto wait_for = [&](const TimedPass& pass) {
    causes.next_pass += std::max(0.0, pass.start - time);
    const double left = pass.end - std::max(time, pass.start);
    if (left > 0) causes.add(pass.causes, left / (pass.end - pass.start));
    time = std::max(time, pass.end);
  };
  std::for_each(std::ranges::upper_bound(passes.begin(), first, word_end, {}, &TimedPass::end),
                first + 1, wait_for);
  if (first == last) return causes;
  causes.rule = (last - 1)->end - time;
  time = (last - 1)->end;
  wait_for(*last);
  return causes;
}

}  // namespace

double Causes::computing() const {
  double total = 0;
  for (const auto& [name, seconds] : stages) total += seconds;
  return total;
}

void Causes::add(const Causes& more, double share) {
  next_pass += share * more.next_pass;
  other_calls += share * more.other_calls;
  cpu_wait += share * more.cpu_wait;
  rule += share * more.rule;
  for (const auto& [name, seconds] : more.stages) stages[name] += share * seconds;
}

std::vector<WordDelay> word_delays(const Profile& profile) {
  auto threads = by_thread(profile);
  const RecordingWork recordings(profile);
  std::map<std::string, std::vector<TimedPass>> streams;
  std::vector<WordDelay> delays;
  for (const Profile::Pass& pass : profile.passes) {
    if (pass.is_hypothesis_model) continue;
    std::vector<TimedPass>& passes = streams[pass.span.call];
    passes.push_back(place_pass(pass, threads[pass.span.thread],
                                passes.empty() ? 0 : passes.back().end, profile));
    Causes& own = passes.back().causes;
    const double taken = std::min(
        own.cpu_wait, recordings.until(end_of(pass.span)) - recordings.until(pass.span.start));
    own.cpu_wait -= taken;
    own.other_calls += taken;
    for (const Profile::Word& word : pass.confirmed) {
      const double end = std::min(word.end, passes.back().end);
      delays.push_back({pass.span.call, word, passes.back().end - end, split_delay(passes, end)});
    }
  }
  return delays;
}

Causes busy_time(const Profile& profile) {
  Causes total;
  const auto threads = by_thread(profile);
  for (const auto& [thread, spans] : threads) {
    total.add(split_spans(spans, profile.cpu_wait / static_cast<double>(threads.size()), profile),
              1);
  }
  return total;
}

}  // namespace harken
