#include "kernels/simd/int8_attention.h"

namespace harken::kernels::simd {
namespace {

template <int kRows>
struct Sums {
  static constexpr int kColumns = 16;
  static constexpr int kMaxFactor = INT16_MAX;

  __m256i sums[kRows][2];

  static HARKEN_INLINE void store_factors(int16_t* factors, Floats low, Floats high) {
    store_bytes(factors, to_shorts(low, high));
  }

  HARKEN_INLINE void accumulate(const int8_t* lines, int line_stride, const int16_t* factors,
                                int factor_stride) {
    HARKEN_UNROLL
    for (int i = 0; i < 8; ++i, lines += line_stride) {
      const auto* halves = reinterpret_cast<const __m128i*>(lines);
      const __m256i left = _mm256_cvtepi8_epi16(_mm_loadu_si128(halves));
      const __m256i right = _mm256_cvtepi8_epi16(_mm_loadu_si128(halves + 1));
      HARKEN_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const __m256i factor = splat_word(factors + row * factor_stride + 2 * i);
        __m256i first = _mm256_madd_epi16(factor, left);
        HARKEN_PIN(first);
        __m256i second = _mm256_madd_epi16(factor, right);
        HARKEN_PIN(second);
        sums[row][0] = _mm256_add_epi32(sums[row][0], first);
        HARKEN_PIN(sums[row][0]);
        sums[row][1] = _mm256_add_epi32(sums[row][1], second);
        HARKEN_PIN(sums[row][1]);
      }
    }
  }

  HARKEN_INLINE Floats floats(int row, int part) const {
    return _mm256_cvtepi32_ps(sums[row][part]);
  }
};

}  // namespace

void attend_int8(const AttentionTile& job) { attend_bytes<Sums>(job); }

}  // namespace harken::kernels::simd
