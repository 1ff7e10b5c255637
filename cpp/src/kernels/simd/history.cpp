#include "kernels/simd/attention.h"

namespace harken::kernels::simd {

// Tokens are the outer loop, because one token's heads are adjacent in memory and different tokens
// are far apart.
void attend_history(const HistoryAttention& job) {
  const int padded = (job.count + 7) / 8 * 8;
  const auto fetch_ahead = [&job](int token, size_t offset) {
    const float* head = job.cells[token + 2 < job.count ? token + 2 : token] + offset;
    HARKEN_UNROLL
    for (int d = 0; d < kHeadSize; d += 16) prefetch(head + d);
  };

  for (int token = 0; token < job.count; ++token) {
    for (int head = 0; head < job.heads; ++head) {
      fetch_ahead(token, job.key_offset + head * kHeadSize);
      const float* key = job.cells[token] + job.key_offset + head * kHeadSize;
      Floats sum = splat(0);
      HARKEN_UNROLL
      for (int d = 0; d < kHeadSize; d += 8) {
        sum = multiply_add(load(job.query + head * kHeadSize + d), load(key + d), sum);
      }
      job.scratch[head * padded + token] = sum_lanes(sum) * kScoreScale;
    }
  }

  for (int head = 0; head < job.heads; ++head) {
    float* scores = job.scratch + head * padded;
    for (int i = job.count; i < padded; ++i) scores[i] = kLowest;
    const Floats peak = splat(maximum(scores, padded));
    Floats total = splat(0);
    for (int i = 0; i < padded; i += 8) {
      const Floats weight = power_of_two(subtract(load(scores + i), peak));
      store(scores + i, weight);
      total = add(total, weight);
    }
    const Floats inverse = splat(1 / sum_lanes(total));
    for (int i = 0; i < padded; i += 8) {
      store(scores + i, multiply(load(scores + i), inverse));
    }
  }

  std::memset(job.output, 0, sizeof(float) * job.heads * kHeadSize);
  for (int token = 0; token < job.count; ++token) {
    for (int head = 0; head < job.heads; ++head) {
      fetch_ahead(token, job.value_offset + head * kHeadSize);
      const float* value = job.cells[token] + job.value_offset + head * kHeadSize;
      float* output = job.output + head * kHeadSize;
      const Floats weight = splat(job.scratch[head * padded + token]);
      HARKEN_UNROLL
      for (int d = 0; d < kHeadSize; d += 8) {
        store(output + d, multiply_add(weight, load(value + d), load(output + d)));
      }
    }
  }
}

}  // namespace harken::kernels::simd
