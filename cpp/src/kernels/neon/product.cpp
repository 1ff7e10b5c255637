#include "kernels/simd/int8_product.h"
#include "kernels/simd/set.h"

namespace harken::kernels::simd {
namespace {

// Adds the kGroup-th four of each row's 16 values, times eight columns.
template <int kGroup, int kRows>
HARKEN_INLINE void add_group(const int8x16_t (&values)[kRows], const std::byte* weights,
                             int32x4_t (&sums)[kRows][2]) {
  // SDOT wants both sides signed. Flipping the top bit takes the weights' offset away.
  const Bytes stored = load_bytes(weights + kGroup * kLine);
  const int8x16_t left = veorq_s8(stored.low, vdupq_n_s8(INT8_MIN));
  const int8x16_t right = veorq_s8(stored.high, vdupq_n_s8(INT8_MIN));
  HARKEN_UNROLL
  for (int row = 0; row < kRows; ++row) {
    sums[row][0] = vdotq_laneq_s32(sums[row][0], left, values[row], kGroup);
    sums[row][1] = vdotq_laneq_s32(sums[row][1], right, values[row], kGroup);
  }
}

template <int kRows>
struct Panel {
  int32x4_t totals[2][kRows][2];

  static HARKEN_INLINE int32x4_t start(const TileProduct& /*job*/) { return vdupq_n_s32(0); }

  HARKEN_INLINE void reset(int32x4_t start) {
    HARKEN_UNROLL
    for (int i = 0; i < 2 * kRows; ++i) totals[0][i / 2][i % 2] = totals[1][i / 2][i % 2] = start;
  }

  // Eight columns at a time, since the sums of sixteen would leave too few registers.
  HARKEN_INLINE void add_block(const ActivationBlock* blocks, const std::byte* weights,
                               ByteLines /*lines*/) {
    HARKEN_UNROLL
    for (int half = 0; half < 2; ++half) {
      HARKEN_OPAQUE(blocks);  // reloading the values is cheaper than spilling them
      int32x4_t sums[kRows][2] = {};
      HARKEN_UNROLL
      for (int k = 0; k < kBlockDepth; k += 16) {
        int8x16_t values[kRows];
        HARKEN_UNROLL
        for (int row = 0; row < kRows; ++row) values[row] = vld1q_s8(blocks[row].values + k);
        const std::byte* lines = weights + k * kPanelColumns + 32 * half;
        add_group<0>(values, lines, sums);
        add_group<1>(values, lines, sums);
        add_group<2>(values, lines, sums);
        add_group<3>(values, lines, sums);
      }
      HARKEN_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const int32x4_t multiplier = vdupq_n_s32(blocks[row].multipliers[0]);
        totals[half][row][0] = vmlaq_s32(totals[half][row][0], sums[row][0], multiplier);
        totals[half][row][1] = vmlaq_s32(totals[half][row][1], sums[row][1], multiplier);
      }
    }
  }

  HARKEN_INLINE Floats floats(int row, int half) const {
    return {vcvtq_f32_s32(totals[half][row][0]), vcvtq_f32_s32(totals[half][row][1])};
  }
};

}  // namespace

void multiply_int8(const TileProduct& job) {
  with_rows(job.rows, [&](auto rows) { multiply_bytes<rows.kCount, Panel<rows.kCount>>(job); });
}

}  // namespace harken::kernels::simd
