#include "backend/cpu/operator_call.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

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

// Each thread has a range of neighbouring tasks, which share data, and often the rows that it wrote
// in the last operator. It then helps with the other ranges, so a delayed thread delays nothing.
void OperatorCall::run(void (*task)(void*, size_t), int tasks, void* state) const {
  struct alignas(64) Range {
    std::atomic<int> next;
    int end;
  };
  struct Work {
    void (*task)(void*, size_t);
    void* state;
    std::vector<Range> ranges;
  };
  const int count = std::min(tasks, threads_);
  Work work{task, state, std::vector<Range>(count)};
  for (int i = 0; i < count; ++i) {
    work.ranges[i].next = kernels::part_start(tasks, count, i);
    work.ranges[i].end = kernels::part_start(tasks, count, i + 1);
  }
  const auto drain = [](void* shared, size_t own) {
    auto& [task, state, ranges] = *static_cast<Work*>(shared);
    for (size_t i = own; i < own + ranges.size(); ++i) {
      Range& range = ranges[i % ranges.size()];
      while (range.next < range.end) {
        if (const int index = range.next++; index < range.end) task(state, index);
      }
    }
  };
  check(api().KernelContext_ParallelFor(context_, drain, count, 0, &work));
}

}  // namespace harken::onnx
