#pragma once

// Computes the output layer in two passes, since a decoder step is bound by memory and this matrix
// is its largest. A product with 4-bit weights scores the tokens roughly, and those that could
// matter are then corrected with 4 more bits. In bundles of format 3, they are scored again in 8.

#include "kernels/linear.h"

namespace harken::kernels {

struct Rescoring {
  // For all tokens, with nothing before or after the product. A palette holds what the rough
  // weights left out, and its scores are added. Plain int8 scores replace the rough ones.
  Linear layer;
  int text_columns;  // how many leading columns may keep their rough scores; whole panels
  int rough_stride;
  const float* mean;  // the vector subtracted from each token's weights, in both matrices
};

// In each row, a panel is rescored if its best rough score is within the margin of the row's best,
// up to kMaxRescoredPanels. Rough scores are off by about 0.3.
constexpr float kRescoredMargin = 10;
constexpr int kMaxRescoredPanels = 64;

// The later columns, such as timestamps, are always multiplied: a rule may force one of them,
// however low it scores.
void rescore(const Rescoring& job, const float* input, int rows, const float* rough, float* output,
             const Kernels& kernels, const Workers& workers);

}  // namespace harken::kernels
