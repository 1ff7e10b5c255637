#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <span>

#include "backend/backend.h"
#include "base/profiler.h"
#include "bundle/bundle.h"
#include "engine/scheduler.h"
#include "engine/step_costs.h"

namespace harken {

// The results of a step, for the rows that wanted them. Reused from step to step.
struct StepResults {
  std::vector<float> logits;
  std::vector<float> hidden;
};

using DeferredWindows = std::vector<std::weak_ptr<const EncodedAudio>>;

// Runs one loaded model's network for all of its callers, each of which has a Call.
class Engine {
 public:
  Engine(const Bundle& bundle, const std::function<std::unique_ptr<Backend>(Profiler&)>& open);

  const Bundle& bundle() const { return bundle_; }
  Backend& backend() { return *backend_; }
  Profiler& profiler() { return profiler_; }
  DecodeStatistics& statistics() { return statistics_; }

  // Cancels every call, now and later.
  void close() { closed_ = true; }
  void check_open() const;
  // A forked child has none of the model's threads.
  bool is_in_own_process() const;
  void check_process() const;

  // These two run at once. `yield` belongs to the call that has the turn.
  std::shared_ptr<const EncodedAudio> encode(const MelWindow& mel, const EncodeOptions& options,
                                             const YieldPoint& yield);
  // Takes any number of rows and slots, in as few back-end steps as that allows.
  void step(std::span<const StepRow> rows, StepResults& results, const YieldPoint& yield);

 private:
  friend class Call;

  // `step` without the check of its results. Returns their end.
  StepOutput run_rows(std::span<const StepRow> rows, StepResults& results, const YieldPoint& yield);
  // Advances those of the tasks that are its own by one step. One task's failure is left with its
  // group; a failure of the step itself is thrown.
  void step_tasks(std::span<TaskGroup* const> groups, StepResults& results,
                  const YieldPoint& yield);

  const Bundle& bundle_;
  int64_t process_;
  std::atomic<bool> closed_ = false;
  Profiler profiler_;
  DecodeStatistics statistics_;
  std::unique_ptr<Backend> backend_;
  Scheduler scheduler_{&profiler_};
  // Of all its calls, by the engine that is to encode them. The scheduler's turn guards them.
  std::map<std::pair<Engine*, Priority>, DeferredWindows> deferred_;
  // For each priority, since one may be suspended in the middle of a step.
  std::array<StepResults, kPriorities> results_;
};

}  // namespace harken
