#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "kernels/formats/floats.h"
#include "kernels/formats/grouped_int8.h"
#include "kernels/formats/palette.h"
#include "kernels/formats/rotated_int8.h"
#include "kernels/kernels.h"
#include "kernels/key_blocks.h"

namespace harken::kernels {
namespace {

constexpr float kScoreScale = 0.125F;  // 1 / sqrt(kHeadSize)

void layer_norm(const float* input, const float* gain, const float* bias, int size, float* output) {
  double mean = 0;
  for (int i = 0; i < size; ++i) mean += input[i];
  mean /= size;
  double variance = 0;
  for (int i = 0; i < size; ++i) variance += (input[i] - mean) * (input[i] - mean);
  const double scale = 1 / std::sqrt(variance / size + 1e-5);
  for (int i = 0; i < size; ++i) {
    output[i] = static_cast<float>((input[i] - mean) * scale) * gain[i] + bias[i];
  }
}

void finish_row(float* row, int size, const float* bias, Activation activation,
                const float* residual) {
  for (int i = 0; i < size; ++i) {
    row[i] = activate(row[i] + (bias ? bias[i] : 0), activation) + (residual ? residual[i] : 0);
  }
}

void pack_float(const float* keys, const float* values, int stride, int count, void* destination) {
  auto& block = *static_cast<FloatKeyBlock*>(destination) = {};
  for (int p = 0; p < count; ++p) {
    for (int d = 0; d < kHeadSize; ++d) {
      block.keys[d][p] = keys[p * stride + d];
      block.values[p][d] = values[p * stride + d];
    }
  }
}

float int8_scale(const float* head) {
  float peak = 1e-20F;
  for (int d = 0; d < kHeadSize; ++d) peak = std::max(peak, std::abs(head[d]));
  return peak / 127;
}

void pack_int8(const float* keys, const float* values, int stride, int count, void* destination) {
  auto& block = *static_cast<Int8KeyBlock*>(destination) = {};
  for (int p = 0; p < count; ++p) {
    const float* key = keys + p * stride;
    const float* value = values + p * stride;
    block.key_scales[p] = int8_scale(key);
    block.value_scales[p] = int8_scale(value);
    for (int d = 0; d < kHeadSize; ++d) {
      block.keys[d / 2][p][d % 2] = static_cast<int8_t>(std::lrint(key[d] / block.key_scales[p]));
      block.values[p / 2][d][p % 2] =
          static_cast<int8_t>(std::lrint(value[d] / block.value_scales[p]));
    }
  }
}

float maximum(const float* values, int size) {
  float peak = -std::numeric_limits<float>::infinity();
  for (int i = 0; i < size; ++i) peak = std::max(peak, values[i]);
  return peak;
}

float sum_exp(const float* values, int size, float shift) {
  double sum = 0;
  for (int i = 0; i < size; ++i) sum += std::exp(values[i] - shift);
  return static_cast<float>(sum);
}

// The softmax-weighted mean of value(position, dimension).
template <class Value>
void weigh(const float* scores, int count, Value value, float* output) {
  const float peak = maximum(scores, count);
  std::array<float, kHeadSize> sums{};
  float total = 0;
  for (int p = 0; p < count; ++p) {
    const float weight = std::exp(scores[p] - peak);
    total += weight;
    for (int d = 0; d < kHeadSize; ++d) sums[d] += weight * value(p, d);
  }
  for (int d = 0; d < kHeadSize; ++d) output[d] = sums[d] / total;
}

template <class Block>
void attend(const AttentionTile& job) {
  struct Key {
    const Block* block;
    int position;
    float log_count;
  };
  std::vector<Key> keys;
  for (const KeySpan& span : job.spans) {
    for (int p = span.first; p < span.end; ++p) {
      keys.push_back({reinterpret_cast<const Block*>(span.blocks) + p / kBlockKeys, p % kBlockKeys,
                      span.doublings ? span.doublings[p] * std::numbers::ln2_v<float> : 0});
    }
  }
  std::vector<float> scores(keys.size());
  for (int row = 0; row < job.rows; ++row) {
    const float* query = job.queries + row * job.query_stride;
    std::ranges::transform(keys, scores.begin(), [query](const Key& key) {
      float sum = 0;
      for (int d = 0; d < kHeadSize; ++d) sum += query[d] * key_at(*key.block, key.position, d);
      return sum * kScoreScale + key.log_count;
    });
    if (job.scores[row]) std::copy_n(scores.begin(), job.spans[0].end, job.scores[row]);
    const auto value = [&](int p, int d) { return value_at(*keys[p].block, keys[p].position, d); };
    weigh(scores.data(), static_cast<int>(keys.size()), value,
          job.output + row * job.output_stride);
  }
}

void attend_history(const HistoryAttention& job) {
  for (int head = 0; head < job.heads; ++head) {
    const int start = head * kHeadSize;
    for (int p = 0; p < job.count; ++p) {
      float sum = 0;
      for (int d = start; d < start + kHeadSize; ++d) {
        sum += job.query[d] * job.cells[p][job.key_offset + d];
      }
      job.scratch[p] = sum * kScoreScale;
    }
    const auto value = [&](int p, int d) { return job.cells[p][job.value_offset + start + d]; };
    weigh(job.scratch, job.count, value, job.output + start);
  }
}

double plain_peak(int rounds, float* sink) {
  std::array<float, 4 * PeakLoops::kSinkSize> sums{};
  std::iota(sums.begin(), sums.end(), 0.0F);
  const float factor = sink[0];
  for (int round = 0; round < rounds; ++round) {
    for (float& sum : sums) sum = sum * factor + 1;
  }
  sink[0] = std::ranges::max(sums);
  return 2.0 * sums.size() * rounds;
}

double plain_read_peak(const float* values, size_t count, float* sink) {
  uint32_t bits = 0;
  for (size_t i = 0; i < count; ++i) bits |= std::bit_cast<uint32_t>(values[i]);
  sink[0] = std::bit_cast<float>(bits);
  return static_cast<double>(count * sizeof(float));
}

}  // namespace

const Kernels& portable() {
  static const Kernels kSet{
      .name = "portable",
      .layer_norm = layer_norm,
      .fp32 = kFp32.reference,
      .fp16 = kFp16.reference,
      .grouped_int8 = kGroupedInt8.reference,
      .rotated_int8 = kRotatedInt8.reference,
      .expand_palette = expand_palette,
      .finish_row = finish_row,
      .pack_float = pack_float,
      .pack_int8 = pack_int8,
      .attend_float = attend<FloatKeyBlock>,
      .attend_int8 = attend<Int8KeyBlock>,
      .attend_history = attend_history,
      .maximum = maximum,
      .sum_exp = sum_exp,
      .conformer = kPortableConformer,
      .peaks = {plain_peak, plain_peak, plain_read_peak},
  };
  return kSet;
}

}  // namespace harken::kernels
