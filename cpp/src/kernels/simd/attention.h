#pragma once

// Attention in chunks of keys that stay in the cache, with a running softmax across chunks.
// Scores are kept as base-2 logarithms.

#include "kernels/simd/set.h"
#include "kernels/simd/vector.h"

namespace harken::kernels::simd {
namespace {

constexpr int kChunkKeys = 256;

HARKEN_INLINE float head_peak(const float* head) {
  Floats peak = splat(1e-20F);
  HARKEN_UNROLL
  for (int d = 0; d < kHeadSize; d += 8) peak = larger(peak, magnitude(load(head + d)));
  return max_lanes(peak);
}

// A row's softmax so far: its weights sum to `total` and its values to `sums`, relative to `peak`.
struct RunningSoftmax {
  float peak = kLowest;
  float total = 0;
  Floats sums[kHeadSize / 8] = {};

  HARKEN_INLINE void merge(float chunk_peak, float chunk_total, const float* chunk_sums) {
    const float top = chunk_peak > peak ? chunk_peak : peak;
    const Floats old_share = power_of_two(splat(peak - top));
    const Floats new_share = power_of_two(splat(chunk_peak - top));
    peak = top;
    total = total * first_lane(old_share) + chunk_total * first_lane(new_share);
    HARKEN_UNROLL
    for (int i = 0; i < kHeadSize / 8; ++i) {
      sums[i] = multiply_add(sums[i], old_share, multiply(load(chunk_sums + 8 * i), new_share));
    }
  }
};

// A Format gives a chunk's scores, and then its weighted sum of values.
template <int kRows, class Format>
void attend(const AttentionTile& job) {
  Format format;
  RunningSoftmax softmax[kRows];
  for (int row = 0; row < kRows; ++row) format.set_query(row, job.queries + row * job.query_stride);

  for (int part = 0; part < kKeySpans; ++part) {
    const KeySpan& span = job.spans[part];
    const std::byte* next_span = part + 1 < kKeySpans ? job.spans[part + 1].blocks : nullptr;
    const auto* blocks = reinterpret_cast<const typename Format::Block*>(span.blocks);
    for (int first = 0; first < span.end; first += kChunkKeys) {
      const int keys = span.end - first < kChunkKeys ? span.end - first : kChunkKeys;
      const int count = (keys + kBlockKeys - 1) / kBlockKeys;
      float peaks[kRows];
      float totals[kRows];
      format.upcoming = first + keys == span.end && next_span
                            ? next_span
                            : reinterpret_cast<const std::byte*>(blocks + count);
      format.score(blocks, count);
      for (int row = 0; row < kRows; ++row) {
        float* scores = format.scores[row];
        if (part == 0 && job.scores[row]) {
          for (int i = 0; i < keys; ++i) job.scores[row][first + i] = scores[i] * (1 / kLog2E);
        }
        if (span.doublings) {
          for (int i = 0; i < keys; ++i) scores[i] += span.doublings[first + i];
        }
        for (int i = first; i < span.first; ++i) scores[i] = kLowest;
        for (int i = keys; i < count * kBlockKeys; ++i) scores[i] = kLowest;
        peaks[row] = maximum(scores, count * kBlockKeys);
      }
      for (int row = 0; row < kRows; ++row) {
        totals[row] = format.weigh(row, blocks, count, peaks[row]);
      }
      format.mix(blocks, count);
      for (int row = 0; row < kRows; ++row) {
        softmax[row].merge(peaks[row], totals[row], format.mixed[row]);
      }
      blocks += count;
    }
  }

  for (int row = 0; row < kRows; ++row) {
    const Floats inverse = splat(1 / softmax[row].total);
    for (int i = 0; i < kHeadSize / 8; ++i) {
      store(job.output + row * job.output_stride + 8 * i, multiply(softmax[row].sums[i], inverse));
    }
  }
}

}  // namespace
}  // namespace harken::kernels::simd
