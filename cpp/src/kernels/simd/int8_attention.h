#pragma once

#include "kernels/simd/attention.h"

namespace harken::kernels::simd {
namespace {

// Queries and weights get 16 bits: a soft attention has many weights that 8 bits would lose.
// Each instruction set supplies Sums, the integer sums of kRows rows by kColumns (8 or 16):
//   store_factors  rounds 16 queries or weights of up to kMaxFactor, and stores them in its own way
//   accumulate     adds 8 lines of byte pairs, times each row's next 16 factors
//   floats         eight of the sums
template <int kRows, class Sums>
struct Int8Format {
  using Block = Int8KeyBlock;
  // Leaves room for the rough exponential's error.
  static constexpr float kMaxWeight = Sums::kMaxFactor - 7;
  static_assert(kChunkKeys * 127.0 * Sums::kMaxFactor <= INT32_MAX);

  alignas(32) int16_t queries[kRows][kHeadSize];
  alignas(32) float scores[kRows][kChunkKeys];
  alignas(32) int16_t weights[kRows][kChunkKeys];
  alignas(32) float mixed[kRows][kHeadSize];
  float query_scales[kRows];
  float weight_scale;
  const std::byte* upcoming;

  // Few rows mean that this is the decoder, whose keys are not in the CPU's cache. Eight calls
  // prefetch one block.
  HARKEN_INLINE void fetch_ahead() {
    if constexpr (kRows < kTileRows) {
      HARKEN_UNROLL
      for (int line = 0; line < 5; ++line) prefetch(upcoming + 64 * line);
      upcoming += sizeof(Block) / 8;
    }
  }

  void set_query(int row, const float* query) {
    const float step = head_peak(query) / Sums::kMaxFactor;
    const Floats inverse = splat(1 / step);
    for (int d = 0; d < kHeadSize; d += 16) {
      Sums::store_factors(queries[row] + d, multiply(load(query + d), inverse),
                          multiply(load(query + d + 8), inverse));
    }
    query_scales[row] = step * kScoreScale;
  }

  void score(const Block* blocks, int count) {
    Floats value_peak = splat(1e-30F);
    for (int b = 0; b < count; ++b) {
      const Block& block = blocks[b];
      for (int first = 0; first < kBlockKeys; first += Sums::kColumns) {
        Sums sums{};
        for (int d = 0; d < kHeadSize; d += 16) {
          if (first == 0) fetch_ahead();
          sums.accumulate(block.keys[d / 2][first], 2 * kBlockKeys, queries[0] + d, kHeadSize);
        }
        HARKEN_UNROLL
        for (int part = 0; part < Sums::kColumns / 8; ++part) {
          const int key = first + 8 * part;
          value_peak = larger(value_peak, load(block.value_scales + key));
          HARKEN_UNROLL
          for (int row = 0; row < kRows; ++row) {
            const Floats scale = multiply(load(block.key_scales + key), splat(query_scales[row]));
            store_aligned(scores[row] + b * kBlockKeys + key,
                          multiply(sums.floats(row, part), scale));
          }
        }
      }
    }
    weight_scale = max_lanes(value_peak) / kMaxWeight;
  }

  // Each value's scale is folded into its weight.
  float weigh(int row, const Block* blocks, int count, float peak) {
    const Floats inverse = splat(1 / weight_scale);
    Floats total = splat(0);
    for (int b = 0; b < count; ++b) {
      Floats scaled[2];
      HARKEN_UNROLL
      for (int half = 0; half < 2; ++half) {
        const Floats weight = power_of_two<true>(
            subtract(load(scores[row] + b * kBlockKeys + 8 * half), splat(peak)));
        total = add(total, weight);
        scaled[half] = multiply(weight, multiply(load(blocks[b].value_scales + 8 * half), inverse));
      }
      Sums::store_factors(weights[row] + b * kBlockKeys, scaled[0], scaled[1]);
    }
    return sum_lanes(total);
  }

  void mix(const Block* blocks, int count) {
    for (int d = 0; d < kHeadSize; d += Sums::kColumns) {
      Sums sums{};
      for (int b = 0; b < count; ++b) {
        if (Sums::kColumns == 16 || d % 16 == 0) fetch_ahead();
        sums.accumulate(blocks[b].values[0][d], 2 * kHeadSize, weights[0] + b * kBlockKeys,
                        kChunkKeys);
      }
      HARKEN_UNROLL
      for (int row = 0; row < kRows; ++row) {
        HARKEN_UNROLL
        for (int part = 0; part < Sums::kColumns / 8; ++part) {
          store_aligned(mixed[row] + d + 8 * part,
                        multiply(sums.floats(row, part), splat(weight_scale)));
        }
      }
    }
  }
};

template <template <int> class Sums>
HARKEN_INLINE void attend_bytes(const AttentionTile& job) {
  with_rows(job.rows, [&](auto rows) {
    attend<rows.kCount, Int8Format<rows.kCount, Sums<rows.kCount>>>(job);
  });
}

}  // namespace
}  // namespace harken::kernels::simd
