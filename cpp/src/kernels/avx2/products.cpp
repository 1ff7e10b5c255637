#include "kernels/avx2/vector.h"

namespace harken::kernels::x86 {
namespace {

constexpr int kLine = 64;

HARKEN_INLINE __m256 load_weights(const float* weights) { return load(weights); }
HARKEN_INLINE __m256 load_weights(const uint16_t* weights) {
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(weights)));
}

// Adds one block of depth to a panel's sums.
template <int kRows, class Weight>
HARKEN_INLINE void add_block(const float* input, ptrdiff_t stride, const Weight* weights,
                             __m256 (&totals)[kRows][2]) {
  __m256 sums[kRows][2];
  HARKEN_UNROLL
  for (int i = 0; i < 2 * kRows; ++i) sums[i / 2][i % 2] = totals[i / 2][i % 2];
  for (int k = 0; k < kBlockDepth; ++k, weights += kPanelColumns) {
    const __m256 left = load_weights(weights);
    const __m256 right = load_weights(weights + 8);
    HARKEN_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const __m256 value = splat(input[row * stride + k]);
      sums[row][0] = _mm256_fmadd_ps(value, left, sums[row][0]);
      sums[row][1] = _mm256_fmadd_ps(value, right, sums[row][1]);
    }
  }
  HARKEN_UNROLL
  for (int i = 0; i < 2 * kRows; ++i) totals[i / 2][i % 2] = sums[i / 2][i % 2];
}

template <int kRows, class Weight>
void multiply_float(const TileProduct& job) {
  const auto* input = static_cast<const float*>(job.activations);
  const auto* weights = reinterpret_cast<const Weight*>(job.weights);
  const ptrdiff_t depth = job.depth;
  __m256 totals[kStreamedPanels][kRows][2];
  std::memset(totals, 0, job.panels * sizeof totals[0]);
  for (ptrdiff_t k = 0; k < depth; k += kBlockDepth) {
    for (int panel = 0; panel < job.panels; ++panel) {
      add_block(input + k, depth, weights + (panel * depth + k) * kPanelColumns, totals[panel]);
    }
  }
  for (int panel = 0; panel < job.panels; ++panel) {
    for (int row = 0; row < kRows; ++row) {
      std::memcpy(job.output + row * job.output_stride + panel * kPanelColumns, totals[panel][row],
                  sizeof totals[0][0]);
    }
  }
}

// A block is summed in 16 bits, wrapping on the way, and widened once (see layout.h).
template <int kRows>
HARKEN_INLINE void add_block(const ActivationBlock* blocks, const std::byte* weights,
                             __m256i (&totals)[kRows][2]) {
  __m256i sums[kRows][2];
  HARKEN_UNROLL
  for (int row = 0; row < kRows; ++row) {
    sums[row][0] = sums[row][1] = splat_word(blocks[row].offsets);
  }
  HARKEN_UNROLL
  for (int k = 0; k < kBlockDepth; k += 4, weights += kLine) {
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
    totals[row][0] = _mm256_add_epi32(totals[row][0], _mm256_madd_epi16(sums[row][0], multiplier));
    totals[row][1] = _mm256_add_epi32(totals[row][1], _mm256_madd_epi16(sums[row][1], multiplier));
  }
}

template <int kRows>
void multiply_bytes(const TileProduct& job) {
  const auto* blocks = static_cast<const ActivationBlock*>(job.activations);
  const ptrdiff_t depth = job.depth;
  const int panels = job.panels;
  const std::byte* weights = job.weights;
  const std::byte* upcoming = job.upcoming ? job.upcoming : weights;
  __m256i totals[kStreamedPanels][kRows][2];
  for (int panel = 0; panel < panels; ++panel) {
    HARKEN_UNROLL
    for (int i = 0; i < 2 * kRows; ++i) totals[panel][i / 2][i % 2] = _mm256_setzero_si256();
  }
  for (ptrdiff_t k = 0; k < depth; k += kBlockDepth, blocks += kTileRows) {
    for (int panel = 0; panel < panels; ++panel, upcoming += kLine) {
      prefetch(upcoming);
      // Stops the compiler from hoisting the block's broadcasts, which it would have to spill.
      HARKEN_OPAQUE(blocks);
      add_block(blocks, weights + (panel * depth + k) * kPanelColumns, totals[panel]);
    }
  }
  for (int column = 0; column < panels * kPanelColumns; column += 8) {
    const __m256 column_scales = load(job.column_scales + column);
    HARKEN_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const __m256 sums = _mm256_cvtepi32_ps(totals[column / kPanelColumns][row][column / 8 % 2]);
      _mm256_storeu_ps(
          job.output + row * job.output_stride + column,
          _mm256_mul_ps(sums, _mm256_mul_ps(splat(job.row_scales[row]), column_scales)));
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
  with_rows(job.rows, [&](auto rows) { multiply_bytes<rows.kCount>(job); });
}

}  // namespace harken::kernels::x86
