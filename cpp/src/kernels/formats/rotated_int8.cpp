#include "kernels/formats/rotated_int8.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "kernels/formats/grouped_int8.h"
#include "kernels/kernels.h"

namespace harken::kernels {
namespace {

void flip_signs(float* values, int depth) {
  for (int i = 0; i < depth; ++i) values[i] = is_flipped(i) ? -values[i] : values[i];
}

void apply_hadamard(float* values, int depth) {
  for (int distance = 1; distance < kRotationSize; distance *= 2) {
    for (int first = 0; first < depth; first += 2 * distance) {
      for (int i = first; i < first + distance; ++i) {
        const float other = values[i + distance];
        values[i + distance] = values[i] - other;
        values[i] += other;
      }
    }
  }
}

// A tile is one row: its bytes, then its scale.
size_t tile_bytes(int depth) { return depth + sizeof(float); }

void quantise_row(const float* input, int depth, int /*row*/, std::byte* tile) {
  std::array<float, kMaxDepth> rotated;
  std::copy_n(input, depth, rotated.begin());
  flip_signs(rotated.data(), depth);
  apply_hadamard(rotated.data(), depth);
  float peak = 1e-20F;
  for (int i = 0; i < depth; ++i) peak = std::max(peak, std::abs(rotated[i]));
  const float scale = peak / 127;
  const float inverse = 1 / scale;
  for (int i = 0; i < depth; ++i) {
    tile[i] = static_cast<std::byte>(std::lrint(rotated[i] * inverse));
  }
  std::memcpy(tile + depth, &scale, sizeof scale);
}

void multiply(const TileProduct& job) {
  constexpr int kLine = 4 * kPanelColumns;
  const auto* values = reinterpret_cast<const int8_t*>(job.activations);
  const auto* weights = reinterpret_cast<const uint8_t*>(job.weights);
  float row_scale = 0;
  std::memcpy(&row_scale, values + job.depth, sizeof row_scale);
  for (int first = 0; first < job.panels * kPanelColumns; first += kPanelColumns) {
    std::array<int32_t, kLine> sums{};
    for (int k = 0; k < job.depth; k += 4, weights += kLine) {
      for (int i = 0; i < kLine; i += 4) {
        for (int j = 0; j < 4; ++j) {
          sums[i + j] += static_cast<int16_t>((weights[i + j] - 128) * values[k + j]);
        }
      }
    }
    for (int c = 0; c < kPanelColumns; ++c) {
      const int32_t sum = sums[4 * c] + sums[4 * c + 1] + sums[4 * c + 2] + sums[4 * c + 3];
      const float scale = row_scale * job.column_scales[first + c];
      store_output(job, 0, first + c, static_cast<float>(sum) * scale);
    }
  }
}

}  // namespace

constinit const WeightFormat kRotatedInt8{
    .weight_bytes = 1,
    .depth_step = kRotationSize,
    .has_scales = true,
    .kernel = &Kernels::rotated_int8,
    .reference = {1, 1, 72, tile_bytes, quantise_row, multiply},
};

void quantise_rotated_panel(float* panel, int depth, std::byte* weights, float* scales) {
  for (int column = 0; column < kPanelColumns; ++column) {
    std::array<float, kMaxDepth> rotated;
    for (int k = 0; k < depth; ++k) rotated[k] = panel[k * kPanelColumns + column];
    flip_signs(rotated.data(), depth);
    apply_hadamard(rotated.data(), depth);
    float step = 1e-20F;
    for (int first = 0; first < depth; first += kBlockDepth) {
      std::array<float, 2> squares{};
      for (int k = first; k < first + kBlockDepth; ++k) {
        step = std::max(step, std::abs(rotated[k]) / 127);
        squares[k / 2 % 2] += rotated[k] * rotated[k];
      }
      step = std::max(step, std::sqrt(std::ranges::max(squares)) / (kWeightNorm - kRoundingNorm));
    }
    for (int k = 0; k < depth; ++k) {
      weights[(k / 4 * kPanelColumns + column) * 4 + k % 4] =
          static_cast<std::byte>(std::lrint(rotated[k] / step) + 128);
    }
    scales[column] = step / kRotationSize;
  }
}

void undo_rotation(float* weights, int depth) {
  apply_hadamard(weights, depth);
  flip_signs(weights, depth);
}

}  // namespace harken::kernels
