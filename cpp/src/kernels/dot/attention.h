#pragma once

// Attention wholly in 8 bits, for the encoder's many queries. Each lane is a query and the keys are
// broadcast, so the softmax never reduces across lanes. Scores are base-2 logarithms.

#include "kernels/dot/vector.h"

namespace harken::kernels::simd {
namespace {

// Weights are quantised relative to the largest in their chunk, so short chunks lose fewer small
// weights.
constexpr int kChunkBlocks = 4;
constexpr int kQueryVectors = 3;
// How many keys, or dimensions of the values, have their sums in registers at once.
constexpr int kStep = kRegisters >= 32 ? 8 : 4;

template <int kVectors>
class QueryTile {
 public:
  QueryTile(const ByteAttention& job, int first_row) : job_(job), first_row_(first_row) {
    for (int v = 0; v < kVectors; ++v) {
      quantise_queries(v);
      peaks_[v] = splat(kLowest);
      totals_[v] = splat(0);
      for (auto& sums : sums_) sums[v] = splat(0);
    }
  }

  void run() {
    for (int first = 0; first < job_.block_count; first += kChunkBlocks) {
      const int left = job_.block_count - first;
      const int count = left < kChunkBlocks ? left : kChunkBlocks;
      score(job_.blocks + first, count);
      weigh(job_.blocks + first, count);
      mix(job_.blocks + first, count);
    }
    for (int v = 0; v < kVectors; ++v) write_outputs(v);
  }

 private:
  void quantise_queries(int v) {
    Floats queries[kHeadSize];
    Floats peak = splat(1e-20F);
    for (int d = 0; d < kHeadSize; d += kLanes) {
      Floats square[kLanes];
      HARKEN_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        const int row = first_row_ + v * kLanes + lane;
        const ptrdiff_t real_row = row < job_.rows ? row : job_.rows - 1;
        square[lane] = load(job_.queries + real_row * job_.query_stride + d);
      }
      transpose(square);
      HARKEN_UNROLL
      for (int i = 0; i < kLanes; ++i) {
        queries[d + i] = square[i];
        peak = larger(peak, magnitude(square[i]));
      }
    }
    query_scales_[v] = multiply(peak, splat(kScoreScale / 127));
    const Floats inverse = divide(splat(127), peak);
    for (int d = 0; d < kHeadSize; d += 4) {
      Floats four[4];
      HARKEN_UNROLL
      for (int i = 0; i < 4; ++i) four[i] = multiply_add(queries[d + i], inverse, splat(128));
      queries_[d / 4][v] = from_unsigned(to_fours(four));
    }
  }

  // Adds `count` lines of bytes, each times kStep adjacent words.
  static HARKEN_INLINE void accumulate(Ints (&sums)[kStep][kVectors],
                                       const Bytes (*lines)[kVectors], const int8_t* words,
                                       int word_stride, int count) {
    // Stops the compiler from hoisting the lines out of the callers' loops, and spilling them.
    HARKEN_OPAQUE(lines);
    HARKEN_UNROLL
    for (int line = 0; line < count; ++line) {
      Bytes bytes[kVectors];
      HARKEN_UNROLL
      for (int v = 0; v < kVectors; ++v) bytes[v] = lines[line][v];
      HARKEN_UNROLL
      for (int i = 0; i < kStep; ++i) {
        const Word word = load_word(words + line * word_stride + 4 * i);
        HARKEN_UNROLL
        for (int v = 0; v < kVectors; ++v) add_products(sums[i][v], bytes[v], word);
      }
    }
  }

  HARKEN_NOINLINE void score(const ByteKeyBlock* blocks, int count) {
    for (Floats& peak : chunk_peaks_) peak = splat(kLowest);
    for (int first = 0; first < count * kBlockKeys; first += kStep) {
      const ByteKeyBlock& block = blocks[first / kBlockKeys];
      const int key = first % kBlockKeys;
      Ints sums[kStep][kVectors];
      HARKEN_UNROLL
      for (int i = 0; i < kStep; ++i) {
        HARKEN_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          sums[i][v] = splat_int(kByteOffset != 0 ? block.key_starts[key + i] : 0);
        }
      }
      accumulate(sums, queries_, block.keys[0][key], 4 * kBlockKeys, kHeadSize / 4);
      HARKEN_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        Floats peak = chunk_peaks_[v];
        const Floats query_scale = query_scales_[v];
        HARKEN_UNROLL
        for (int i = 0; i < kStep; ++i) {
          const Floats product = multiply(to_floats(sums[i][v]), splat(block.key_scales[key + i]));
          const Floats score = multiply_add(product, query_scale, splat(block.biases[key + i]));
          scores_[first + i][v] = score;
          peak = larger(peak, score);
        }
        chunk_peaks_[v] = peak;
      }
    }
  }

  HARKEN_NOINLINE void weigh(const ByteKeyBlock* blocks, int count) {
    for (int v = 0; v < kVectors; ++v) {
      const Floats level = subtract(chunk_peaks_[v], splat(7.99435344F));  // log2(255)
      Floats totals[2] = {};
      for (int first = 0; first < count * kBlockKeys; first += 4) {
        const float* inverses = blocks[first / kBlockKeys].value_inverses + first % kBlockKeys;
        Floats four[4];
        HARKEN_UNROLL
        for (int i = 0; i < 4; ++i) {
          four[i] = power_of_two<true>(subtract(scores_[first + i][v], level));
          totals[i % 2] = multiply_add(four[i], splat(inverses[i]), totals[i % 2]);
        }
        weights_[first / 4][v] = from_unsigned(to_fours(four));
      }
      const Floats top = larger(peaks_[v], level);
      old_shares_[v] = power_of_two(subtract(peaks_[v], top));
      new_shares_[v] = power_of_two(subtract(level, top));
      peaks_[v] = top;
      totals_[v] = multiply_add(totals_[v], old_shares_[v],
                                multiply(add(totals[0], totals[1]), new_shares_[v]));
    }
  }

  HARKEN_NOINLINE void mix(const ByteKeyBlock* blocks, int count) {
    for (int d = 0; d < kHeadSize; d += kStep) {
      Ints sums[kStep][kVectors];
      HARKEN_UNROLL
      for (int i = 0; i < kStep; ++i) {
        int32_t start = 0;
        for (int b = 0; kByteOffset == 0 && b < count; ++b) start += blocks[b].value_starts[d + i];
        HARKEN_UNROLL
        for (int v = 0; v < kVectors; ++v) sums[i][v] = splat_int(start);
      }
      for (int b = 0; b < count; ++b) {
        accumulate(sums, weights_ + b * kBlockKeys / 4, blocks[b].values[0][d], 4 * kHeadSize,
                   kBlockKeys / 4);
      }
      HARKEN_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Floats old_share = old_shares_[v];
        const Floats new_share = new_shares_[v];
        HARKEN_UNROLL
        for (int i = 0; i < kStep; ++i) {
          sums_[d + i][v] =
              multiply_add(sums_[d + i][v], old_share, multiply(to_floats(sums[i][v]), new_share));
        }
      }
    }
  }

  void write_outputs(int v) const {
    const Floats inverse = divide(splat(1), totals_[v]);
    for (int d = 0; d < kHeadSize; d += kLanes) {
      Floats square[kLanes];
      HARKEN_UNROLL
      for (int i = 0; i < kLanes; ++i) square[i] = multiply(sums_[d + i][v], inverse);
      transpose(square);
      HARKEN_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        const ptrdiff_t row = first_row_ + v * kLanes + lane;
        if (row < job_.rows) store(job_.output + row * job_.output_stride + d, square[lane]);
      }
    }
  }

  Bytes queries_[kHeadSize / 4][kVectors];
  Floats query_scales_[kVectors];
  // Of the current chunk:
  Floats scores_[kChunkBlocks * kBlockKeys][kVectors];
  Bytes weights_[kChunkBlocks * kBlockKeys / 4][kVectors];
  Floats chunk_peaks_[kVectors];
  Floats old_shares_[kVectors];
  Floats new_shares_[kVectors];
  // Of all chunks so far, whose weights sum to `totals_` and values to `sums_`, times 2^peaks_:
  Floats peaks_[kVectors];
  Floats totals_[kVectors];
  Floats sums_[kHeadSize][kVectors];
  const ByteAttention& job_;
  int first_row_;
};

void attend_in_bytes(const ByteAttention& job) {
  static_assert(kQueryVectors == 3);
  for (int row = 0; row < job.rows; row += kQueryVectors * kLanes) {
    if (job.rows - row > 2 * kLanes) {
      QueryTile<3>(job, row).run();
    } else if (job.rows - row > kLanes) {
      QueryTile<2>(job, row).run();
    } else {
      QueryTile<1>(job, row).run();
    }
  }
}

}  // namespace
}  // namespace harken::kernels::simd
