#pragma once

// How weights, activations and attention keys lie in memory. Bundles store these layouts, and they
// are the same for every instruction set, so a bundle runs on any CPU.

#include <cstdint>

namespace harken::kernels {

// A weight matrix is cut into panels of this many output columns, padded at the end.
//   fp32, fp16:  [panel][depth][column]
//   int8:        [panel][depth / 4][column][4], each weight plus 128, and a float scale per column
constexpr int kPanelColumns = 16;
// Rows of activations or queries that share one pass over the weights or keys.
constexpr int kTileRows = 6;

// Without VNNI, x86 multiplies bytes into 16-bit sums, and widening those costs as much as the
// multiplication. So quantisation guarantees that a whole block can be summed in 16 bits. The 32
// values of a block form two lanes, by bit 1 of their index. A lane of weights has a Euclidean norm
// of at most kWeightNorm, and a lane of activations at most kActivationNorm, so by Cauchy-Schwarz
// their dot product fits. The sums are exact, and every instruction set gets the same integers.
constexpr int kBlockDepth = 32;
constexpr int kWeightNorm = 208;
constexpr int kActivationNorm = 157;
static_assert(kWeightNorm * kActivationNorm <= INT16_MAX);
// Two neighbouring activations, times offset weights of up to 255, must not saturate either.
constexpr int kActivationPairSum = 128;
// A block's scale is a whole multiple of its row's, so an outlier coarsens its own block only.
constexpr int kMaxMultiplier = 127;
constexpr int kMaxDepth = 8192;
static_assert(int64_t{kMaxDepth / kBlockDepth} * 2 * INT16_MAX * kMaxMultiplier <= INT32_MAX);

// A tile of activations is [depth / kBlockDepth][kTileRows] of these.
struct ActivationBlock {
  int8_t values[kBlockDepth];
  int16_t offsets[2];      // -128 times each lane's sum, modulo 2^16: undoes the weights' offset
  int16_t multipliers[2];  // the same twice
};

// A palettized matrix is the int8 layout with each byte replaced by an index of fewer bits:
//   table     kPaletteEntries bytes, each a weight plus 128; unused at 8 bits
//   indices   in groups of kPaletteGroup
//   starts    a 32-bit word for each column, and one more: where its outliers begin
//   outliers  added to the weights after scaling
// A group holds its indices' low 2 or 4 bits as one field, then any others as a second. A field of
// width w takes 32 w bytes, and has index i in byte i % (32 w), shifted left by w * (i / (32 w)).
constexpr int kPaletteEntries = 64;
constexpr int kPaletteGroup = 256;

struct Outlier {
  uint16_t position;  // along the depth
  uint16_t half;
};

constexpr int kHeadSize = 64;
constexpr int kBlockKeys = 16;

// The keys and values of one head at 16 positions. A window is [head][block] of these.
struct FloatKeyBlock {
  float keys[kHeadSize][kBlockKeys];
  float values[kBlockKeys][kHeadSize];
};

struct Int8KeyBlock {
  int8_t keys[kHeadSize / 2][kBlockKeys][2];
  int8_t values[kBlockKeys / 2][kHeadSize][2];
  float key_scales[kBlockKeys];
  float value_scales[kBlockKeys];
};

constexpr int ceil_div(int value, int divisor) { return (value + divisor - 1) / divisor; }

}  // namespace harken::kernels
