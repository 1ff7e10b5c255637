#include "kernels/formats/floats.h"

#include <algorithm>
#include <array>

#include "kernels/formats/half.h"
#include "kernels/kernels.h"

namespace harken::kernels {
namespace {

size_t tile_bytes(int depth) { return sizeof(float) * kFloatTileRows * depth; }

void copy_row(const float* input, int depth, int row, std::byte* tile) {
  std::copy_n(input, depth, reinterpret_cast<float*>(tile) + row * depth);
}

template <class Weight>
void multiply(const TileProduct& job) {
  for (int first = 0; first < job.panels * kPanelColumns; first += kPanelColumns) {
    const auto* weights = reinterpret_cast<const Weight*>(job.weights) + first * job.depth;
    for (int row = 0; row < job.rows; ++row) {
      const auto* input = reinterpret_cast<const float*>(job.activations) + row * job.depth;
      std::array<float, kPanelColumns> sums{};
      for (int k = 0; k < job.depth; ++k) {
        for (int c = 0; c < kPanelColumns; ++c) {
          sums[c] += input[k] * widen(weights[k * kPanelColumns + c]);
        }
      }
      for (int c = 0; c < kPanelColumns; ++c) store_output(job, row, first + c, sums[c]);
    }
  }
}

template <class Weight>
constexpr WeightFormat format(ProductKernel Kernels::* kernel) noexcept {
  return {.weight_bytes = sizeof(Weight),
          .depth_step = kBlockDepth,
          .has_scales = false,
          .kernel = kernel,
          .reference = {kFloatTileRows, 1, 12, tile_bytes, copy_row, multiply<Weight>}};
}

}  // namespace

constinit const WeightFormat kFp32 = format<float>(&Kernels::fp32);
constinit const WeightFormat kFp16 = format<uint16_t>(&Kernels::fp16);

}  // namespace harken::kernels
