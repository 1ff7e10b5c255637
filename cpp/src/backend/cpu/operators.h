#pragma once

// Harken's custom operators, in the domain "ai.harken". docs/bundles.md states what each computes;
// a released operator never changes its meaning.

#include <exception>
#include <vector>

#include "backend/cpu/window_keys.h"
#include "backend/onnx/api.h"
#include "base/profiler.h"

namespace harken::onnx {

// What the operators of one run need beyond their tensors: the caches, which they read and write in
// place. ONNX Runtime calls operators on the thread that runs the graph, so they find the pass in a
// thread-local variable, and no graph ever holds a pointer.
struct Pass {
  Pass(const Architecture& architecture, int threads, const YieldPoint& yield);
  ~Pass();
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;

  const Architecture& architecture;
  int threads;
  const YieldPoint& yield;
  // What an operator threw. Exceptions cannot cross ONNX Runtime, so the caller rethrows it.
  std::exception_ptr failure;

  // In the encoder:
  EncodedWindow* window = nullptr;
  SilenceAverage* average = nullptr;
  // The operators skip the rows before this one, whose keys the window already has.
  int first_row = 0;
  // The encoder's output. If given, the operators skip everything before the cross-attention keys.
  std::span<const float> known_states;
  Stage* stage = nullptr;
  bool at_cross_keys = false;

  // In the decoder. Row r attends to history[history_starts[r]] up to history_starts[r + 1].
  std::span<const StepRow> rows;
  std::span<float* const> history;
  std::span<const int> history_starts;

 private:
  Pass* outer_;
};

OrtCustomOpDomain* operator_domain();

}  // namespace harken::onnx
