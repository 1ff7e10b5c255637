#include "kernels/formats/grouped_int8.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/kernels.h"

namespace harken::kernels {
namespace {

size_t tile_bytes(int depth) {
  return offsetof(GroupedTile, blocks) + depth / kBlockDepth * sizeof GroupedTile::blocks[0];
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

void quantise_row(const float* input, int depth, int row, std::byte* bytes) {
  auto* tile = reinterpret_cast<GroupedTile*>(bytes);
  std::array<float, kMaxDepth / kBlockDepth> steps{};
  for (int b = 0; b < depth / kBlockDepth; ++b) steps[b] = finest_step(input + b * kBlockDepth);
  const float unit = std::max(std::ranges::max(steps), 1e-20F) / kMaxMultiplier;
  for (int b = 0; b < depth / kBlockDepth; ++b) {
    ActivationBlock& block = tile->blocks[b][row];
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
  tile->row_scales[row] = unit;
}

void multiply(const TileProduct& job) {
  constexpr int kLine = 4 * kPanelColumns;
  const auto* tile = reinterpret_cast<const GroupedTile*>(job.activations);
  for (int first = 0; first < job.panels * kPanelColumns; first += kPanelColumns) {
    for (int row = 0; row < job.rows; ++row) {
      const auto* weights = reinterpret_cast<const uint8_t*>(job.weights) + first * job.depth;
      std::array<int32_t, kLine> sums{};
      for (int b = 0; b < job.depth / kBlockDepth; ++b) {
        const ActivationBlock& block = tile->blocks[b][row];
        std::array<int16_t, kLine> partial{};
        for (int k = 0; k < kBlockDepth; k += 4, weights += kLine) {
          for (int i = 0; i < kLine; i += 4) {
            for (int j = 0; j < 4; ++j) {
              partial[i + j] += static_cast<int16_t>((weights[i + j] - 128) * block.values[k + j]);
            }
          }
        }
        for (int i = 0; i < kLine; ++i) sums[i] += partial[i] * block.multipliers[0];
      }
      for (int c = 0; c < kPanelColumns; ++c) {
        const int32_t sum = sums[4 * c] + sums[4 * c + 1] + sums[4 * c + 2] + sums[4 * c + 3];
        const float scale = tile->row_scales[row] * job.column_scales[first + c];
        store_output(job, row, first + c, static_cast<float>(sum) * scale);
      }
    }
  }
}

}  // namespace

constinit const WeightFormat kGroupedInt8{
    .weight_bytes = 1,
    .depth_step = kBlockDepth,
    .has_scales = true,
    .kernel = &Kernels::grouped_int8,
    .reference = {GroupedTile::kRows, 1, 12, tile_bytes, quantise_row, multiply},
};

}  // namespace harken::kernels
