#pragma once

// Harken's custom operators, in the domain "ai.harken". docs/bundles.md states what each computes;
// a released operator never changes its meaning.

#include <exception>
#include <vector>

#include "backend/cpu/conformer_cache.h"
#include "backend/cpu/window_keys.h"
#include "backend/onnx/api.h"
#include "base/profiler.h"

namespace harken::onnx {

// What the operators of one run need beyond their tensors. ONNX Runtime calls operators on the
// thread that runs the graph, so they find the pass in a thread-local variable, and no graph ever
// holds a pointer. A family's own pass adds its caches, which the operators use in place.
struct Pass {
  Pass(int threads, const YieldPoint& yield);
  virtual ~Pass();
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;

  int threads;
  const YieldPoint& yield;
  // What an operator threw. Exceptions cannot cross ONNX Runtime, so the caller rethrows it.
  std::exception_ptr failure;
  // The operators skip the rows before this one, whose results an earlier pass has left.
  int first_row = 0;
  // While this is set, they skip all rows.
  bool is_skipping = false;

 private:
  Pass* outer_;
};

struct WhisperPass final : Pass {
  WhisperPass(const Architecture& architecture, int threads, const YieldPoint& yield)
      : Pass(threads, yield), architecture(architecture) {}

  const Architecture& architecture;

  // In the encoder:
  EncodedWindow* window = nullptr;
  SilenceAverage* average = nullptr;
  // The encoder's output. If given, the operators skip everything before the cross-attention keys.
  std::span<const float> known_states;
  Stage* stage = nullptr;
  bool at_cross_keys = false;

  // In the decoder. Row r attends to history[history_starts[r]] up to history_starts[r + 1].
  std::span<const StepRow> rows;
  std::span<float* const> history;
  std::span<const int> history_starts;
};

// The graph's rows are the frames from `reused` on. The cache has those before them.
struct ConformerPass final : Pass {
  ConformerPass(const TransducerShape& shape, int threads, const YieldPoint& yield)
      : Pass(threads, yield), shape(shape) {}

  const TransducerShape& shape;
  ConformerCache* cache = nullptr;  // null if no later pass will reuse this one
  int reused = 0;
};

OrtCustomOpDomain* operator_domain();

}  // namespace harken::onnx
