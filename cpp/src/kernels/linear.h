#pragma once

#include "kernels/kernels.h"
#include "kernels/palette.h"
#include "kernels/workers.h"

namespace harken::kernels {

// output = gelu(layer_norm(input) * weights + bias) + residual, each part if it is given.
struct Linear {
  int depth = 0;
  int columns = 0;      // a multiple of 8, unless nothing follows the product
  int weight_size = 0;  // bytes: 4, 2 or 1
  const std::byte* weights = nullptr;
  const float* scales = nullptr;
  const float* bias = nullptr;
  const float* norm_gain = nullptr;
  const float* norm_bias = nullptr;
  bool gelu = false;
  const Palette* palette = nullptr;  // in place of int8 weights
};

void apply(const Linear& layer, const float* input, int rows, const float* residual, float* output,
           const Kernels& kernels, const Workers& workers);

}  // namespace harken::kernels
