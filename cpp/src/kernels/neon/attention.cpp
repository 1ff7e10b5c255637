#include "kernels/simd/int8_attention.h"

namespace harken::kernels::simd {
namespace {

// Regroups two lines of byte pairs, for eight columns, into the groups of four that SDOT sums.
HARKEN_INLINE Bytes load_fours(const int8_t* lines, int line_stride) {
  const int16x8_t first = vreinterpretq_s16_s8(vld1q_s8(lines));
  const int16x8_t second = vreinterpretq_s16_s8(vld1q_s8(lines + line_stride));
  return {vreinterpretq_s8_s16(vzip1q_s16(first, second)),
          vreinterpretq_s8_s16(vzip2q_s16(first, second))};
}

// A factor is split as 256 * coarse + fine, both signed bytes: two SDOTs then do the work of four
// 16-bit multiplications.
template <int kRows>
struct Sums {
  static constexpr int kColumns = 8;
  static constexpr int kMaxFactor = 256 * INT8_MAX + INT8_MAX;

  int32x4_t coarse[kRows][2];
  int32x4_t fine[kRows][2];

  // Eight factors are stored as their coarse bytes, then their fine ones.
  static HARKEN_INLINE void store_factors(int16_t* factors, Floats low, Floats high) {
    const auto split = [](int16x8_t x) { return vmovn_high_s16(vqrshrn_n_s16(x, 8), x); };
    store_bytes(factors, {split(to_shorts(low)), split(to_shorts(high))});
  }

  HARKEN_INLINE void accumulate(const int8_t* lines, int line_stride, const int16_t* factors,
                                int factor_stride) {
    HARKEN_UNROLL
    for (int i = 0; i < 16; i += 8, lines += 4 * line_stride) {
      // Stops the compiler from hoisting the factors out of the callers' loops, and spilling them.
      HARKEN_OPAQUE(factors);
      const Bytes first = load_fours(lines, line_stride);
      const Bytes second = load_fours(lines + 2 * line_stride, line_stride);
      HARKEN_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const int8x16_t bytes =
            vld1q_s8(reinterpret_cast<const int8_t*>(factors + row * factor_stride + i));
        add_eight<0>(first, second, bytes, coarse[row]);
        add_eight<2>(first, second, bytes, fine[row]);
      }
    }
  }

  template <int kLane>
  static HARKEN_INLINE void add_eight(Bytes first, Bytes second, int8x16_t bytes,
                                      int32x4_t (&sums)[2]) {
    sums[0] = vdotq_laneq_s32(sums[0], first.low, bytes, kLane);
    sums[1] = vdotq_laneq_s32(sums[1], first.high, bytes, kLane);
    sums[0] = vdotq_laneq_s32(sums[0], second.low, bytes, kLane + 1);
    sums[1] = vdotq_laneq_s32(sums[1], second.high, bytes, kLane + 1);
  }

  HARKEN_INLINE Floats floats(int row, int /*part*/) const {
    return {vcvtq_f32_s32(vaddq_s32(vshlq_n_s32(coarse[row][0], 8), fine[row][0])),
            vcvtq_f32_s32(vaddq_s32(vshlq_n_s32(coarse[row][1], 8), fine[row][1]))};
  }
};

}  // namespace

void attend_int8(const AttentionTile& job) { attend_bytes<Sums>(job); }

}  // namespace harken::kernels::simd
