#include "kernels/simd/row_math.h"
#include "kernels/simd/set.h"

namespace harken::kernels::simd {
namespace {

// Adds one block of depth to a panel's sums.
template <int kRows, class Weight>
HARKEN_INLINE void add_block(const float* input, ptrdiff_t stride, const Weight* weights,
                             Floats (&totals)[kRows][2]) {
  Floats sums[kRows][2];
  HARKEN_UNROLL
  for (int i = 0; i < 2 * kRows; ++i) sums[i / 2][i % 2] = totals[i / 2][i % 2];
  for (int k = 0; k < kBlockDepth; ++k, weights += kPanelColumns) {
    const Floats left = load(weights);
    const Floats right = load(weights + 8);
    HARKEN_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const Floats value = splat(input[row * stride + k]);
      sums[row][0] = multiply_add(value, left, sums[row][0]);
      sums[row][1] = multiply_add(value, right, sums[row][1]);
    }
  }
  HARKEN_UNROLL
  for (int i = 0; i < 2 * kRows; ++i) totals[i / 2][i % 2] = sums[i / 2][i % 2];
}

template <int kRows, class Weight>
void multiply_float(const TileProduct& shared_job) {
  const TileProduct job = shared_job;
  const auto* input = reinterpret_cast<const float*>(job.activations);
  const auto* weights = reinterpret_cast<const Weight*>(job.weights);
  const ptrdiff_t depth = job.depth;
  Floats totals[kStreamedPanels][kRows][2];
  std::memset(totals, 0, job.panels * sizeof totals[0]);
  for (ptrdiff_t k = 0; k < depth; k += kBlockDepth) {
    for (int panel = 0; panel < job.panels; ++panel) {
      add_block(input + k, depth, weights + (panel * depth + k) * kPanelColumns, totals[panel]);
    }
  }
  for (int column = 0; column < job.panels * kPanelColumns; column += 8) {
    for (int row = 0; row < kRows; ++row) {
      store_outputs(job, row, column, totals[column / kPanelColumns][row][column / 8 % 2]);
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

}  // namespace harken::kernels::simd
