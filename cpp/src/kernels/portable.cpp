#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/half.h"
#include "kernels/kernels.h"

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

// The finest step that keeps a block within its bounds, with room for rounding each value by 0.5.
float finest_step(const float* block) {
  float step = 0;
  std::array<float, 2> squares{};
  for (int i = 0; i < kBlockDepth; i += 2) {
    const float a = block[i];
    const float b = block[i + 1];
    step = std::max(
        step, std::max({std::abs(a), std::abs(b), std::abs(a + b)}) / (kActivationPairSum - 1));
    squares[i / 2 % 2] += a * a + b * b;
  }
  return std::max(step, std::sqrt(std::max(squares[0], squares[1])) / (kActivationNorm - 2));
}

float quantise_row(const float* input, int size, ActivationBlock* blocks) {
  std::array<float, kMaxDepth / kBlockDepth> steps{};
  for (int b = 0; b < size / kBlockDepth; ++b) steps[b] = finest_step(input + b * kBlockDepth);
  const float unit = std::max(std::ranges::max(steps), 1e-20F) / kMaxMultiplier;
  for (int b = 0; b < size / kBlockDepth; ++b) {
    ActivationBlock& block = blocks[b * kTileRows];
    const float multiplier = std::clamp<float>(std::ceil(steps[b] / unit), 1, kMaxMultiplier);
    const float inverse = 1 / (multiplier * unit);
    std::array<int, 2> sums{};
    for (int i = 0; i < kBlockDepth; ++i) {
      block.values[i] = static_cast<int8_t>(std::lrint(input[b * kBlockDepth + i] * inverse));
      sums[i / 2 % 2] += block.values[i];
    }
    for (int lane = 0; lane < 2; ++lane) {
      block.offsets[lane] = static_cast<int16_t>(-128 * sums[lane]);
      block.multipliers[lane] = static_cast<int16_t>(multiplier);
    }
  }
  return unit;
}

void expand_palette(const std::byte* indices, int bits, const std::byte* table, int count,
                    std::byte* weights) {
  const auto field = [](const std::byte* bytes, int width, int i) {
    const int size = 32 * width;
    return std::to_integer<int>(bytes[i % size] >> (i / size * width)) & ((1 << width) - 1);
  };
  const int low = bits < 4 ? 2 : 4;
  for (int first = 0; first < count; first += kPaletteGroup, indices += 32 * bits) {
    for (int i = 0; i < kPaletteGroup; ++i) {
      const int high = bits > low ? field(indices + 32 * low, bits - low, i) : 0;
      weights[first + i] = table[high << low | field(indices, low, i)];
    }
  }
}

template <class Weight>
void multiply_float(const TileProduct& job) {
  const auto* weights = reinterpret_cast<const Weight*>(job.weights);
  for (int row = 0; row < job.rows; ++row) {
    const float* input = static_cast<const float*>(job.activations) + row * job.depth;
    std::array<float, kPanelColumns> sums{};
    for (int k = 0; k < job.depth; ++k) {
      for (int c = 0; c < kPanelColumns; ++c) {
        sums[c] += input[k] * widen(weights[k * kPanelColumns + c]);
      }
    }
    std::ranges::copy(sums, job.output + row * job.output_stride);
  }
}

void multiply_int8(const TileProduct& job) {
  constexpr int kGroup = 4 * kPanelColumns;
  const auto* tile = static_cast<const ActivationBlock*>(job.activations);
  for (int row = 0; row < job.rows; ++row) {
    const auto* weights = reinterpret_cast<const uint8_t*>(job.weights);
    std::array<int32_t, kGroup> sums{};
    for (int b = 0; b < job.depth / kBlockDepth; ++b) {
      const ActivationBlock& block = tile[b * kTileRows + row];
      std::array<int16_t, kGroup> partial{};
      for (int k = 0; k < kBlockDepth; k += 4, weights += kGroup) {
        for (int i = 0; i < kGroup; i += 4) {
          for (int j = 0; j < 4; ++j) {
            partial[i + j] += static_cast<int16_t>((weights[i + j] - 128) * block.values[k + j]);
          }
        }
      }
      for (int i = 0; i < kGroup; ++i) sums[i] += partial[i] * block.multipliers[0];
    }
    for (int c = 0; c < kPanelColumns; ++c) {
      const int32_t sum = sums[4 * c] + sums[4 * c + 1] + sums[4 * c + 2] + sums[4 * c + 3];
      job.output[row * job.output_stride + c] =
          static_cast<float>(sum) * (job.row_scales[row] * job.column_scales[c]);
    }
  }
}

template <void (*kMultiply)(const TileProduct&), int kWeightSize>
void each_panel(const TileProduct& job) {
  TileProduct one = job;
  for (int panel = 0; panel < job.panels; ++panel) {
    kMultiply(one);
    one.weights += job.depth * kPanelColumns * kWeightSize;
    one.output += kPanelColumns;
    if (one.column_scales) one.column_scales += kPanelColumns;
  }
}

void finish_row(float* row, int size, const float* bias, bool gelu, const float* residual) {
  for (int i = 0; i < size; ++i) {
    float value = row[i] + (bias ? bias[i] : 0);
    if (gelu) value *= 0.5F * (1 + std::erf(value / std::numbers::sqrt2_v<float>));
    row[i] = value + (residual ? residual[i] : 0);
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

float key_at(const FloatKeyBlock& block, int p, int d) { return block.keys[d][p]; }
float value_at(const FloatKeyBlock& block, int p, int d) { return block.values[p][d]; }
float key_at(const Int8KeyBlock& block, int p, int d) {
  const int8_t key = block.keys[d / 2][p][d % 2];
  return static_cast<float>(key) * block.key_scales[p];
}
float value_at(const Int8KeyBlock& block, int p, int d) {
  const int8_t value = block.values[p / 2][d][p % 2];
  return static_cast<float>(value) * block.value_scales[p];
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
                      static_cast<float>(span.doublings) * std::numbers::ln2_v<float>});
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

}  // namespace

const Kernels& portable() {
  static constexpr Kernels kSet{
      .name = "portable",
      .layer_norm = layer_norm,
      .quantise_row = quantise_row,
      .multiply_fp32 = each_panel<multiply_float<float>, 4>,
      .multiply_fp16 = each_panel<multiply_float<uint16_t>, 2>,
      .multiply_int8 = each_panel<multiply_int8, 1>,
      .expand_palette = expand_palette,
      .finish_row = finish_row,
      .pack_float = pack_float,
      .pack_int8 = pack_int8,
      .attend_float = attend<FloatKeyBlock>,
      .attend_int8 = attend<Int8KeyBlock>,
      .attend_history = attend_history,
      .maximum = maximum,
      .sum_exp = sum_exp,
  };
  return kSet;
}

}  // namespace harken::kernels
