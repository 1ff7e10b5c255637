#include "kernels/simd/int8_attention.h"
#include "kernels/vnni/loops.h"
#include "kernels/vnni/vector.h"

namespace harken::kernels::vnni {
namespace {

template <int kRows>
struct Sums {
  static constexpr int kColumns = 16;
  static constexpr int kMaxFactor = INT16_MAX;
  // Lines alternate among several sums, so that no instruction waits for the one before.
  static constexpr int kChains = kRows <= 2 ? 4 : 2;

  __m512i sums[kRows][kChains];

  static HARKEN_INLINE void store_factors(int16_t* factors, Floats low, Floats high) {
    simd::store_bytes(factors, simd::to_shorts(low, high));
  }

  HARKEN_INLINE void accumulate(const int8_t* lines, int line_stride, const int16_t* factors,
                                int factor_stride) {
    // Stops the compiler from hoisting the factors out of the callers' loops, and spilling them.
    HARKEN_OPAQUE(factors);
    HARKEN_UNROLL
    for (int i = 0; i < 8; ++i, lines += line_stride) {
      const __m512i line = _mm512_cvtepi8_epi16(simd::load_bytes(lines));
      HARKEN_UNROLL
      for (int row = 0; row < kRows; ++row) {
        __m512i& sum = sums[row][i % kChains];
        sum = _mm512_dpwssd_epi32(sum, line, splat_word(factors + row * factor_stride + 2 * i));
      }
    }
  }

  HARKEN_INLINE Floats floats(int row, int part) const {
    __m512i sum = sums[row][0];
    HARKEN_UNROLL
    for (int chain = 1; chain < kChains; ++chain) sum = _mm512_add_epi32(sum, sums[row][chain]);
    return half_to_floats(sum, part);
  }
};

}  // namespace

void attend_int8(const AttentionTile& job) { simd::attend_bytes<Sums>(job); }

}  // namespace harken::kernels::vnni
