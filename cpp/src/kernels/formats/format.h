#pragma once

#include "kernels/product.h"

namespace harken::kernels {

struct Kernels;

// A way to store a matrix. Its header has the layout, and its source file the reference kernel;
// python/harken/compile/packing.py writes it.
struct WeightFormat {
  int weight_bytes;
  int depth_step;  // the depth is a multiple of this
  bool has_scales;
  ProductKernel Kernels::* kernel;  // selects an instruction set's kernel for this format
  ProductKernel reference;
};

// For the reference kernels: applies bias, activation and residual to one output, and stores it.
void store_output(const TileProduct& job, int row, int column, float product);
float activate(float x, Activation activation);
float sigmoid(float x);

}  // namespace harken::kernels
