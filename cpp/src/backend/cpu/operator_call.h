#pragma once

#include <cstdint>

#include "backend/onnx/runtime.h"
#include "kernels/workers.h"

namespace harken::onnx {

// One call of a custom operator: its tensors, checked against what the kernels will touch, and
// ONNX Runtime's thread pool.
class OperatorCall final : public kernels::Workers {
 public:
  struct Matrix {
    const float* values;
    int rows;
    int columns;
  };

  OperatorCall(OrtKernelContext* context, int threads) : context_(context), threads_(threads) {}

  Matrix matrix(size_t input) const;
  // Null if the graph leaves the input out.
  template <class T>
  const T* optional(size_t input, size_t count) const {
    return static_cast<const T*>(data(input, count));
  }
  float* output(int rows, int columns) const;

  int count() const override { return threads_; }
  void note(const Work& work) const override { work_.add(work); }
  const Work& work() const { return work_; }

 private:
  const void* data(size_t input, size_t count) const;
  void run(void (*task)(void*, size_t), int tasks, void* state) const override;

  OrtKernelContext* context_;
  int threads_;
  mutable Work work_;
};

// Throws if `condition` is false, which means that a graph does not match the bundle's manifest.
void require(bool condition);

}  // namespace harken::onnx
