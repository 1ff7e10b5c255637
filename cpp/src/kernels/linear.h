#pragma once

#include "kernels/formats/format.h"
#include "kernels/formats/palette.h"
#include "kernels/kernels.h"
#include "kernels/workers.h"

namespace harken::kernels {

// output = activation(layer_norm(input) * weights + bias) + residual, each part if it is given.
struct Linear {
  const WeightFormat* format = nullptr;
  int depth = 0;
  int columns = 0;  // a multiple of 8, unless nothing follows the product
  const std::byte* weights = nullptr;
  const float* scales = nullptr;
  const float* bias = nullptr;
  const float* norm_gain = nullptr;
  const float* norm_bias = nullptr;
  Activation activation = Activation::none;
  const Palette* palette = nullptr;  // in place of int8 weights
};

// Rows that may overlap, as a convolution's do. Row r starts at `start + r * stride`, and whatever
// lies outside `values` counts as zero.
struct InputRows {
  std::span<const float> values;
  int count = 0;
  ptrdiff_t start = 0;
  ptrdiff_t stride = 0;
};

Work work_of(const Linear& layer, int rows);

void apply(const Linear& layer, const InputRows& input, const float* residual, float* output,
           const Kernels& kernels, const Workers& workers);

inline void apply(const Linear& layer, const float* input, int rows, const float* residual,
                  float* output, const Kernels& kernels, const Workers& workers) {
  const std::span values(input, static_cast<size_t>(rows) * layer.depth);
  apply(layer, {values, rows, 0, layer.depth}, residual, output, kernels, workers);
}

}  // namespace harken::kernels
