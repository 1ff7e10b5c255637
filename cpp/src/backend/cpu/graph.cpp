#include "backend/cpu/graph.h"

#include <utility>

#include "base/error.h"
#include "base/files.h"

namespace harken::onnx {

void Graph::run(Pass& pass, std::span<const OrtValue* const> inputs, std::span<OrtValue*> outputs) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<OperatorTrace> trace = trace_;
  lock.unlock();
  try {
    trace ? trace->run(pass, inputs, outputs) : session_.run(inputs, outputs);
  } catch (const Error&) {
    if (pass.failure) std::rethrow_exception(pass.failure);
    throw;
  }
}

void Graph::start_trace(const std::filesystem::path& folder, std::string label) {
  if (label.empty()) label = display(file_.stem());
  swap_trace(
      std::make_shared<OperatorTrace>(file_, threads_, operators_, folder, std::move(label)));
}

void Graph::finish_trace(Profiler& profiler) {
  if (const auto trace = swap_trace(nullptr)) trace->finish(profiler);
}

std::shared_ptr<OperatorTrace> Graph::swap_trace(std::shared_ptr<OperatorTrace> trace) {
  const std::scoped_lock lock(mutex_);
  return std::exchange(trace_, std::move(trace));
}

}  // namespace harken::onnx
