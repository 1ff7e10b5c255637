#pragma once

#include "backend/cpu/products.h"
#include "families/whisper/cpu/window_keys.h"

namespace harken::onnx {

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

Operators attention_operators();
Operators product_operators();
Operators legacy_operators();

// Says that the encoder's output is there, and keeps it if it was asked for.
void start_cross_keys(WhisperPass& pass, const float* states);

// Completes the logits. `layer` must have its columns, and its weights or palette.
void rescore(const OperatorCall& call, kernels::Linear layer, int text_columns);

// Adds each row's token, a column of the palette, to its position.
void embed(const OperatorCall& call, const kernels::Palette::Shape& shape, bool is_rotated,
           const WhisperPass& pass);

}  // namespace harken::onnx
