#pragma once

#include <exception>
#include <span>
#include <vector>

#include "backend/backend.h"

namespace harken {

class Engine;

// Resumable decoder work on one encoded window. A task never runs the model: it adds rows to a step
// and is handed their results, so the tasks of any number of calls can share each step. The thread
// that steps it may be another call's.
class Task {
 public:
  virtual ~Task() = default;

  virtual Engine& engine() const = 0;
  virtual const EncodedAudio& audio() const = 0;
  virtual bool started() const = 0;
  virtual bool done() const = 0;
  virtual int sequences() const { return 1; }
  // The profiler's name for a step in which it starts.
  virtual const char* first_stage() const { return "prefill"; }

  // Guesses tokens for a step that has this many sequences in all, and returns how many.
  virtual int draft(int /*step_sequences*/, const YieldPoint& /*yield*/) { return 0; }
  virtual void add_rows(std::vector<StepRow>& rows) = 0;
  // Takes the results of its own rows.
  virtual void advance(StepOutput output) = 0;
};

// The tasks of one call, which fail together.
struct TaskGroup {
  std::span<Task* const> tasks;
  std::exception_ptr failure;
};

}  // namespace harken
