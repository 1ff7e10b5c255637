#include "engine/engine.h"

#ifdef _WIN32
#include <process.h>
#else
#include <unistd.h>
#endif

#include <algorithm>

#include "base/error.h"

namespace harken {
namespace {

void skip_results(StepOutput& output, std::span<const StepRow> rows, RowSizes sizes) {
  const auto count = std::ranges::count(rows, true, &StepRow::wants_logits);
  output.logits += count * sizes.logits;
  output.hidden += count * sizes.hidden;
}

template <class Work>
void for_each_task(const Engine* engine, std::span<TaskGroup* const> groups, Work work) {
  for (TaskGroup* group : groups) {
    if (group->failure) continue;
    try {
      for (Task* task : group->tasks) {
        if (&task->engine() == engine) work(*task);
      }
    } catch (...) {
      group->failure = std::current_exception();
    }
  }
}

}  // namespace

Engine::Engine(const Bundle& bundle, const std::function<std::unique_ptr<Backend>(Profiler&)>& open)
    : bundle_(bundle), process_(getpid()), backend_(open(profiler_)) {}

void Engine::check_open() const {
  if (closed_) throw Error(ErrorKind::cancelled, "the model was closed");
}

bool Engine::is_in_own_process() const { return process_ == getpid(); }

void Engine::check_process() const {
  if (is_in_own_process()) return;
  throw Error(ErrorKind::runtime,
              "this model was loaded before the process forked; load it again in the child");
}

std::shared_ptr<const EncodedAudio> Engine::encode(const MelWindow& mel,
                                                   const EncodeOptions& options,
                                                   const YieldPoint& yield) {
  yield();
  const int reused = options.reused + (options.reuses_sample ? mel.sample.size() : 0);
  profiler_.count("encoded_frames", mel.rows() - reused);
  profiler_.count("reused_frames", reused);
  return backend_->encode(mel, options, yield);
}

void Engine::step(std::span<const StepRow> rows, StepResults& results, const YieldPoint& yield) {
  const StepOutput end = run_rows(rows, results, yield);
  backend_->check_results({results.hidden.data(), end.hidden});
}

StepOutput Engine::run_rows(std::span<const StepRow> rows, StepResults& results,
                            const YieldPoint& yield) {
  yield();
  const RowSizes sizes = bundle_.manifest().row_sizes;
  const size_t wanted = std::max<size_t>(1, std::ranges::count(rows, true, &StepRow::wants_logits));
  if (results.logits.size() < wanted * sizes.logits) {
    results.logits.resize(wanted * sizes.logits);
    results.hidden.resize(wanted * sizes.hidden);
  }

  const Capabilities& limits = backend_->capabilities();
  StepOutput output{results.logits.data(), results.hidden.data()};
  while (!rows.empty()) {
    size_t count = 1;
    for (int slots = 1; count < std::min<size_t>(rows.size(), limits.max_rows); ++count) {
      if (rows[count].slot != rows[count - 1].slot && ++slots > limits.max_slots) break;
    }
    backend_->step(rows.first(count), output, yield);
    skip_results(output, rows.first(count), sizes);
    rows = rows.subspan(count);
  }
  return output;
}

void Engine::step_tasks(std::span<TaskGroup* const> groups, StepResults& results,
                        const YieldPoint& yield) {
  int sequences = 0;
  const char* first_stage = nullptr;
  for_each_task(this, groups, [&](const Task& task) {
    sequences += task.sequences();
    if (task.started()) return;
    first_stage = task.first_stage();
    task.audio().finish();  // now, or the encoder's time would be taken for a draft's or a step's
    yield();
  });
  profiler_.sample("batch size", sequences);
  int drafted = 0;
  for_each_task(this, groups, [&](Task& task) { drafted += task.draft(sequences, yield); });

  const Stage stage(profiler_, drafted > 0 ? "verify" : first_stage ? first_stage : "step");
  const Clock::time_point start = Clock::now();
  std::vector<StepRow> rows;
  std::map<const Task*, std::pair<size_t, size_t>> places;  // of each task's rows: first and end
  for_each_task(this, groups, [&](Task& task) {
    const size_t first = rows.size();
    task.add_rows(rows);
    places[&task] = {first, rows.size()};
  });
  if (rows.empty()) return;
  run_rows(rows, results, yield);
  if (!first_stage) {
    const std::scoped_lock lock(statistics_.mutex);
    statistics_.costs.observe(sequences, drafted, seconds_between(start, Clock::now()));
  }
  const auto results_from = [&](size_t row) {
    StepOutput output{results.logits.data(), results.hidden.data()};
    skip_results(output, std::span(rows).first(row), bundle_.manifest().row_sizes);
    return output;
  };
  for_each_task(this, groups, [&](Task& task) {
    const auto [first, end] = places[&task];
    backend_->check_results({results_from(first).hidden, results_from(end).hidden});
    task.advance(results_from(first));
  });
}

}  // namespace harken
