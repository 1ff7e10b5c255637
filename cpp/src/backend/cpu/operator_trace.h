#pragma once

#include <filesystem>
#include <mutex>
#include <thread>
#include <vector>

#include "backend/onnx/session.h"
#include "base/profiler.h"

namespace harken::onnx {

// A second session of a graph, with ONNX Runtime's own profiler on. Profiling can only be enabled
// when a session is created, and slows it down.
class OperatorTrace {
 public:
  // ONNX Runtime writes its events to a file in `folder`.
  OperatorTrace(const std::filesystem::path& graph, int threads, OrtCustomOpDomain* operators,
                const std::filesystem::path& folder);

  // Call it just before each run.
  const Session& session_for_run();
  // Adds the operators' times to the profiler.
  void finish(Profiler& profiler);

 private:
  struct Run {
    Clock::time_point start;
    std::thread::id thread;
  };

  Session session_;
  std::mutex mutex_;
  std::vector<Run> runs_;
};

}  // namespace harken::onnx
