#pragma once

#include <filesystem>
#include <mutex>
#include <thread>
#include <vector>

#include "backend/cpu/operators.h"
#include "backend/onnx/session.h"
#include "base/profiler.h"

namespace harken::onnx {

// A second session of a graph, with ONNX Runtime's own profiler on. Profiling can only be enabled
// when a session is created, and slows it down.
class OperatorTrace {
 public:
  // ONNX Runtime writes its events to a file in `folder`.
  OperatorTrace(const std::filesystem::path& graph, int threads, OrtCustomOpDomain* operators,
                const std::filesystem::path& folder, std::string label);

  void run(Pass& pass, std::span<const OrtValue* const> inputs, std::span<OrtValue*> outputs);
  // Adds the operators' times to the profiler.
  void finish(Profiler& profiler);

 private:
  struct Run {
    Clock::time_point start;
    std::thread::id thread;
    std::string call;
    std::vector<std::pair<std::string_view, Work>> log;  // of Harken's operators
    bool stays_in_cache = false;                         // all that they read, until the next run
  };

  Session session_;
  std::string label_;
  std::mutex mutex_;
  std::vector<Run> runs_;
};

}  // namespace harken::onnx
