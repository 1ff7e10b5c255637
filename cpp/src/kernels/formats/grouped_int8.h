#pragma once

// Weights in 8 bits, as [panel][depth / 4][column][4], each plus 128, with a float scale for each
// column. Activations get a scale for each block of 32.

#include "kernels/formats/format.h"

namespace harken::kernels {

extern const WeightFormat kGroupedInt8;

// Without VNNI, x86 multiplies bytes into 16-bit sums, and widening those costs as much as the
// multiplication. So quantisation guarantees that a whole block can be summed in 16 bits. The 32
// values of a block form two lanes, by bit 1 of their index. A lane of weights has a Euclidean norm
// of at most kWeightNorm, and a lane of activations at most kActivationNorm, so by Cauchy-Schwarz
// their dot product fits. The sums are exact, and every instruction set gets the same integers.
constexpr int kWeightNorm = 208;
constexpr int kActivationNorm = 157;
// The norm of a lane of 16 rounding errors of 0.5.
constexpr int kRoundingNorm = 2;
static_assert(kWeightNorm * kActivationNorm <= INT16_MAX);
// Two neighbouring activations, times offset weights of up to 255, must not saturate either.
constexpr int kActivationPairSum = 128;
// A block's scale is a whole multiple of its row's, so an outlier coarsens its own block only.
constexpr int kMaxMultiplier = 127;
static_assert(int64_t{kMaxDepth / kBlockDepth} * 2 * INT16_MAX * kMaxMultiplier <= INT32_MAX);

struct ActivationBlock {
  int8_t values[kBlockDepth];
  int16_t offsets[2];      // -128 times each lane's sum, modulo 2^16: undoes the weights' offset
  int16_t multipliers[2];  // the same twice
};

// A tile holds only as many blocks as its depth needs.
struct GroupedTile {
  static constexpr int kRows = 6;

  float row_scales[16];
  ActivationBlock blocks[kMaxDepth / kBlockDepth][kRows];
};

}  // namespace harken::kernels
