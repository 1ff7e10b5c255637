#include "kernels/simd/attention.h"

namespace harken::kernels::simd {
namespace {

// sums += 16 columns of `steps` lines, each weighted by the rows' next factor.
template <int kRows>
HARKEN_INLINE void accumulate(const float* lines, int line_stride, int steps, const float* factors,
                              int factor_stride, Floats (&sums)[kRows][2]) {
  for (int i = 0; i < steps; ++i, lines += line_stride) {
    const Floats left = load(lines);
    const Floats right = load(lines + 8);
    HARKEN_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const Floats factor = splat(factors[row * factor_stride + i]);
      sums[row][0] = multiply_add(factor, left, sums[row][0]);
      sums[row][1] = multiply_add(factor, right, sums[row][1]);
    }
  }
}

template <int kRows>
struct FloatFormat {
  using Block = FloatKeyBlock;

  alignas(32) float queries[kRows][kHeadSize];
  alignas(32) float scores[kRows][kChunkKeys];
  alignas(32) float mixed[kRows][kHeadSize];
  const std::byte* upcoming;

  void set_query(int row, const float* query) {
    for (int d = 0; d < kHeadSize; ++d) queries[row][d] = query[d] * kScoreScale;
  }

  void score(const Block* blocks, int count) {
    for (int b = 0; b < count; ++b) {
      Floats sums[kRows][2] = {};
      accumulate(blocks[b].keys[0], kBlockKeys, kHeadSize, queries[0], kHeadSize, sums);
      HARKEN_UNROLL
      for (int row = 0; row < kRows; ++row) {
        store_aligned(scores[row] + b * kBlockKeys, sums[row][0]);
        store_aligned(scores[row] + b * kBlockKeys + 8, sums[row][1]);
      }
    }
  }

  // Turns a row's scores into weights, and returns their sum.
  float weigh(int row, const Block* /*blocks*/, int count, float peak) {
    Floats total = splat(0);
    for (int i = 0; i < count * kBlockKeys; i += 8) {
      const Floats weight = power_of_two(subtract(load(scores[row] + i), splat(peak)));
      store_aligned(scores[row] + i, weight);
      total = add(total, weight);
    }
    return sum_lanes(total);
  }

  void mix(const Block* blocks, int count) {
    for (int d = 0; d < kHeadSize; d += 16) {
      Floats sums[kRows][2] = {};
      for (int b = 0; b < count; ++b) {
        accumulate(blocks[b].values[0] + d, kHeadSize, kBlockKeys, scores[0] + b * kBlockKeys,
                   kChunkKeys, sums);
      }
      HARKEN_UNROLL
      for (int row = 0; row < kRows; ++row) {
        store_aligned(mixed[row] + d, sums[row][0]);
        store_aligned(mixed[row] + d + 8, sums[row][1]);
      }
    }
  }
};

}  // namespace

void attend_float(const AttentionTile& job) {
  with_rows(job.rows, [&](auto rows) { attend<rows.kCount, FloatFormat<rows.kCount>>(job); });
}

}  // namespace harken::kernels::simd
