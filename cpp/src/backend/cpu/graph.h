#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <mutex>
#include <span>

#include "backend/cpu/operator_trace.h"
#include "backend/cpu/operators.h"
#include "backend/onnx/session.h"

namespace harken::onnx {

// The session of a graph with Harken's operators. While those are traced, a second, profiled
// session runs instead.
class Graph {
 public:
  Graph(const std::filesystem::path& file, int threads, OrtCustomOpDomain* operators)
      : file_(file), threads_(threads), operators_(operators), session_(file, threads, operators) {}

  const Session& session() const { return session_; }
  void run(Pass& pass, std::span<const OrtValue* const> inputs, std::span<OrtValue*> outputs);
  // Its layers are named after `label`, or else after its file.
  void start_trace(const std::filesystem::path& folder, std::string label = {});
  void finish_trace(Profiler& profiler);

 private:
  std::shared_ptr<OperatorTrace> swap_trace(std::shared_ptr<OperatorTrace> trace);

  std::filesystem::path file_;
  int threads_;
  OrtCustomOpDomain* operators_;
  Session session_;
  std::mutex mutex_;
  std::shared_ptr<OperatorTrace> trace_;
};

template <class T, class... Sizes>
Owned<OrtValue> tensor(const T* data, Sizes... sizes) {
  return view(data, std::array{static_cast<int64_t>(sizes)...});
}

}  // namespace harken::onnx
