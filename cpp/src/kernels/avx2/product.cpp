#include "kernels/avx2/product.h"

#include "kernels/simd/int8_product.h"
#include "kernels/simd/set.h"

namespace harken::kernels::simd {
namespace {

template <int kRows>
struct Panel {
  __m256i totals[kRows][2];

  static HARKEN_INLINE __m256i start(const TileProduct& /*job*/) { return _mm256_setzero_si256(); }

  HARKEN_INLINE void reset(__m256i start) {
    HARKEN_UNROLL
    for (int i = 0; i < 2 * kRows; ++i) totals[i / 2][i % 2] = start;
  }

  // A block is summed in 16 bits, wrapping on the way, and widened once (see grouped_int8.h).
  template <class Lines>
  HARKEN_INLINE void add_block(const ActivationBlock* blocks, const std::byte* weights,
                               Lines lines) {
    __m256i sums[kRows][2];
    HARKEN_UNROLL
    for (int row = 0; row < kRows; ++row) {
      sums[row][0] = sums[row][1] = splat_word(blocks[row].offsets);
    }
    HARKEN_UNROLL
    for (int k = 0; k < kBlockDepth; k += 4) {
      const __m256i left = lines.load(weights, k / 4, 0);
      const __m256i right = lines.load(weights, k / 4, 32);
      HARKEN_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const __m256i values = splat_word(blocks[row].values + k);
        // Both products come before either sum, which Zen 3 schedules better across its pipes.
        __m256i first = _mm256_maddubs_epi16(left, values);
        HARKEN_PIN(first);
        __m256i second = _mm256_maddubs_epi16(right, values);
        HARKEN_PIN(second);
        sums[row][0] = _mm256_add_epi16(sums[row][0], first);
        HARKEN_PIN(sums[row][0]);
        sums[row][1] = _mm256_add_epi16(sums[row][1], second);
        HARKEN_PIN(sums[row][1]);
      }
    }
    HARKEN_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const __m256i multiplier = splat_word(blocks[row].multipliers);
      totals[row][0] =
          _mm256_add_epi32(totals[row][0], _mm256_madd_epi16(sums[row][0], multiplier));
      totals[row][1] =
          _mm256_add_epi32(totals[row][1], _mm256_madd_epi16(sums[row][1], multiplier));
    }
  }

  HARKEN_INLINE Floats floats(int row, int half) const {
    return _mm256_cvtepi32_ps(totals[row][half]);
  }
};

}  // namespace

void multiply_int8(const TileProduct& job) {
  with_rows(job.rows, [&](auto rows) { multiply_bytes<rows.kCount, Panel<rows.kCount>>(job); });
}

void multiply_nibbles(const TileProduct& job) {
  with_rows(job.rows,
            [&](auto rows) { multiply_bytes<rows.kCount, Panel<rows.kCount>, NibbleLines>(job); });
}

}  // namespace harken::kernels::simd
