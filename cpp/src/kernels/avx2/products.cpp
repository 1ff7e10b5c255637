#include "kernels/avx2/vector.h"

namespace harken::kernels::x86 {
namespace {

constexpr int kLine = 64;
// Hardware prefetching stops at each page's end; this reaches across.
constexpr int kStreamAhead = 2048;

HARKEN_INLINE __m256 load_weights(const float* weights) { return load(weights); }
HARKEN_INLINE __m256 load_weights(const uint16_t* weights) {
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(weights)));
}

template <int kRows, class Weight>
void multiply_float(const TileProduct& job) {
  const auto* input = static_cast<const float*>(job.activations);
  const auto* weights = reinterpret_cast<const Weight*>(job.panel);
  const ptrdiff_t depth = job.depth;
  __m256 sums[kRows][2] = {};
  for (ptrdiff_t k = 0; k < depth; ++k, weights += kPanelColumns) {
    prefetch(weights + kStreamAhead / sizeof(Weight));
    const __m256 left = load_weights(weights);
    const __m256 right = load_weights(weights + 8);
    HARKEN_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const __m256 value = splat(input[row * depth + k]);
      sums[row][0] = _mm256_fmadd_ps(value, left, sums[row][0]);
      sums[row][1] = _mm256_fmadd_ps(value, right, sums[row][1]);
    }
  }
  HARKEN_UNROLL
  for (int row = 0; row < kRows; ++row) {
    _mm256_storeu_ps(job.output + row * job.output_stride, sums[row][0]);
    _mm256_storeu_ps(job.output + row * job.output_stride + 8, sums[row][1]);
  }
}

// A block is summed in 16 bits, wrapping on the way, and widened once (see layout.h).
template <int kRows, bool kStreaming>
void multiply_bytes(const TileProduct& job) {
  const auto* blocks = static_cast<const ActivationBlock*>(job.activations);
  const std::byte* weights = job.panel;
  const std::byte* upcoming = job.upcoming;
  __m256i totals[kRows][2] = {};
  for (int left_over = job.depth / kBlockDepth; left_over > 0; --left_over, blocks += kTileRows) {
    if constexpr (!kStreaming) {
      prefetch(upcoming);
      upcoming += kLine;
    }
    __m256i sums[kRows][2];
    HARKEN_UNROLL
    for (int row = 0; row < kRows; ++row) {
      sums[row][0] = sums[row][1] = splat_word(blocks[row].offsets);
    }
    HARKEN_UNROLL
    for (int k = 0; k < kBlockDepth; k += 4, weights += kLine) {
      if constexpr (kStreaming) prefetch(weights + kStreamAhead);
      const __m256i left = load_bytes(weights);
      const __m256i right = load_bytes(weights + 32);
      HARKEN_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const __m256i values = splat_word(blocks[row].values + k);
        sums[row][0] = _mm256_add_epi16(sums[row][0], _mm256_maddubs_epi16(left, values));
        HARKEN_PIN(sums[row][0]);
        sums[row][1] = _mm256_add_epi16(sums[row][1], _mm256_maddubs_epi16(right, values));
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
  HARKEN_UNROLL
  for (int row = 0; row < kRows; ++row) {
    HARKEN_UNROLL
    for (int half = 0; half < 2; ++half) {
      const __m256 scale =
          _mm256_mul_ps(splat(job.row_scales[row]), load(job.column_scales + 8 * half));
      _mm256_storeu_ps(job.output + row * job.output_stride + 8 * half,
                       _mm256_mul_ps(_mm256_cvtepi32_ps(totals[row][half]), scale));
    }
  }
}

}  // namespace

void multiply_fp32(const TileProduct& job) {
  with_rows(job.rows, [&](auto rows) { multiply_float<rows.kCount, float>(job); });
}

void multiply_fp16(const TileProduct& job) {
  with_rows(job.rows, [&](auto rows) { multiply_float<rows.kCount, uint16_t>(job); });
}

void multiply_int8(const TileProduct& job) {
  with_rows(job.rows, [&](auto rows) {
    job.upcoming ? multiply_bytes<rows.kCount, false>(job) : multiply_bytes<rows.kCount, true>(job);
  });
}

}  // namespace harken::kernels::x86
