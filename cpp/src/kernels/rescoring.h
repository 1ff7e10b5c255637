#pragma once

// Computes the output layer in two passes, since a decoder step is bound by memory and this matrix
// is its largest. A product with 4-bit weights scores the text tokens roughly, and those that could
// matter are then scored again in 8 bits.

#include "kernels/linear.h"

namespace harken::kernels {

struct Rescoring {
  Linear layer;       // in int8, for all tokens, with nothing before or after the product
  int rough_columns;  // how many leading columns have rough scores; whole panels
  const float* mean;  // the vector subtracted from each token's weights, in both matrices
};

// In each row, a panel is rescored if its best rough score is within the margin of the row's best,
// up to kMaxRescoredPanels. Rough scores are off by about 0.3.
constexpr float kRescoredMargin = 10;
constexpr int kMaxRescoredPanels = 64;

// Columns without rough scores, such as timestamps, are always multiplied: a rule may force one of
// them, however low it scores.
void rescore(const Rescoring& job, const float* input, int rows, const float* rough, float* output,
             const Kernels& kernels, const Workers& workers);

}  // namespace harken::kernels
