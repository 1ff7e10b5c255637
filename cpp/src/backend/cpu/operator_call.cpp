#include "backend/cpu/operator_call.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "base/error.h"

namespace harken::onnx {
namespace {

void* data_of(const OrtValue* value) {
  return get<void*>(api().GetTensorMutableData, const_cast<OrtValue*>(value));
}

}  // namespace

void require(bool condition) {
  if (!condition) {
    throw Error(ErrorKind::model, "the bundle's graphs do not fit its manifest; compile it again");
  }
}

OperatorCall::Matrix OperatorCall::matrix(size_t input) const {
  const auto* value = get<const OrtValue*>(api().KernelContext_GetInput, context_, input);
  require(value != nullptr);
  const auto info = create<ShapeInfo>(api().GetTensorTypeAndShape, value);
  std::array<int64_t, 2> shape{};
  require(get<size_t>(api().GetDimensionsCount, info.get()) == shape.size());
  check(api().GetDimensions(info.get(), shape.data(), shape.size()));
  return {static_cast<const float*>(data_of(value)), static_cast<int>(shape[0]),
          static_cast<int>(shape[1])};
}

const void* OperatorCall::data(size_t input, size_t count) const {
  const auto* value = get<const OrtValue*>(api().KernelContext_GetInput, context_, input);
  if (value == nullptr) return nullptr;
  const auto info = create<ShapeInfo>(api().GetTensorTypeAndShape, value);
  require(get<size_t>(api().GetTensorShapeElementCount, info.get()) == count);
  return data_of(value);
}

float* OperatorCall::output(int rows, int columns) const {
  const std::array<int64_t, 2> shape{rows, columns};
  auto* value =
      get<OrtValue*>(api().KernelContext_GetOutput, context_, 0, shape.data(), shape.size());
  return static_cast<float*>(data_of(value));
}

// The pool gets one job per thread, and each job takes the next task when it is free. Tasks run in
// order because neighbours share data, and a delayed thread does not delay the rest.
void OperatorCall::run(void (*task)(void*, size_t), int tasks, void* state) const {
  struct Queue {
    void (*task)(void*, size_t);
    void* state;
    int size;
    std::atomic<int> next = 0;
  } queue{task, state, tasks};
  const auto drain = [](void* shared, size_t /*thread*/) {
    auto& work = *static_cast<Queue*>(shared);
    for (int index = work.next++; index < work.size; index = work.next++) {
      work.task(work.state, index);
    }
  };
  check(api().KernelContext_ParallelFor(context_, drain, std::min(tasks, threads_), 0, &queue));
}

}  // namespace harken::onnx
