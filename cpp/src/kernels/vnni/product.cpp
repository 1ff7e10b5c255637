#include "kernels/simd/int8_product.h"
#include "kernels/vnni/loops.h"
#include "kernels/vnni/vector.h"

namespace harken::kernels::vnni {
namespace {

template <int kRows>
struct Panel {
  struct Offsets {
    int32_t rows[kRows];
  };

  alignas(64) int32_t totals[kRows][kPanelColumns];

  // Each row's starting total, which cancels the weights' offset. The blocks' own offsets are no
  // use here: they are modulo 2^16, and a whole block's sum needs 17 bits. The totals may wrap on
  // the way.
  static HARKEN_INLINE Offsets start(const TileProduct& job) {
    const auto* tile = reinterpret_cast<const GroupedTile*>(job.activations);
    __m256i sums[kRows] = {};
    for (int k = 0; k < job.depth; k += kBlockDepth) {
      const ActivationBlock* blocks = tile->blocks[k / kBlockDepth];
      HARKEN_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const __m256i pairs =
            _mm256_maddubs_epi16(_mm256_set1_epi8(1), simd::load_bytes(blocks[row].values));
        sums[row] =
            _mm256_dpwssd_epi32(sums[row], pairs, simd::splat_word(blocks[row].multipliers));
        HARKEN_PIN(sums[row]);
      }
    }
    Offsets offsets;
    HARKEN_UNROLL
    for (int row = 0; row < kRows; ++row) {
      __m128i sum =
          _mm_add_epi32(_mm256_castsi256_si128(sums[row]), _mm256_extracti128_si256(sums[row], 1));
      sum = _mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0x4E));
      sum = _mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0xB1));
      offsets.rows[row] = static_cast<int32_t>(int64_t{-128} * _mm_cvtsi128_si32(sum));
    }
    return offsets;
  }

  HARKEN_INLINE void reset(const Offsets& start) {
    HARKEN_UNROLL
    for (int row = 0; row < kRows; ++row)
      _mm512_store_si512(totals[row], _mm512_set1_epi32(start.rows[row]));
  }

  HARKEN_INLINE void add_block(const ActivationBlock* blocks, const std::byte* weights,
                               simd::ByteLines /*lines*/) {
    __m512i sums[kRows] = {};
    HARKEN_UNROLL
    for (int k = 0; k < kBlockDepth; k += 4, weights += simd::kLine) {
      const __m512i line = _mm512_loadu_si512(weights);
      HARKEN_UNROLL
      for (int row = 0; row < kRows; ++row) {
        sums[row] = _mm512_dpbusd_epi32(sums[row], line, splat_word(blocks[row].values + k));
      }
    }
    HARKEN_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const __m512i multiplier = _mm512_srli_epi32(splat_word(blocks[row].multipliers), 16);
      _mm512_store_si512(totals[row], _mm512_add_epi32(_mm512_load_si512(totals[row]),
                                                       _mm512_mullo_epi32(sums[row], multiplier)));
    }
  }

  HARKEN_INLINE Floats floats(int row, int half) const {
    return _mm256_cvtepi32_ps(simd::load_bytes(totals[row] + 8 * half));
  }
};

}  // namespace

void multiply_int8(const TileProduct& job) {
  simd::with_rows(job.rows,
                  [&](auto rows) { simd::multiply_bytes<rows.kCount, Panel<rows.kCount>>(job); });
}

}  // namespace harken::kernels::vnni
