#include "kernels/palette.h"

#include <algorithm>
#include <array>
#include <vector>

#include "kernels/half.h"

namespace harken::kernels {
namespace {

size_t panel_bytes(const Palette::Shape& shape) {
  return static_cast<size_t>(shape.depth) * kPanelColumns * shape.bits / 8;
}

size_t index_bytes(const Palette::Shape& shape) {
  return ceil_div(shape.columns, kPanelColumns) * panel_bytes(shape);
}

}  // namespace

bool Palette::Shape::is_valid() const {
  return (bits == 2 || bits == 3 || bits == 4 || bits == 6 || bits == 8) && depth > 0 &&
         depth <= kMaxDepth && depth % kBlockDepth == 0 && columns > 0 && outliers >= 0;
}

size_t Palette::Shape::bytes() const {
  return kPaletteEntries + index_bytes(*this) + (columns + size_t{1}) * sizeof(uint32_t) +
         outliers * sizeof(Outlier);
}

Palette::Palette(const Shape& shape, const std::byte* data)
    : shape_(shape), table_(data), indices_(data + kPaletteEntries) {
  starts_ = reinterpret_cast<const uint32_t*>(indices_ + index_bytes(shape));
  outliers_ = reinterpret_cast<const Outlier*>(starts_ + shape.columns + 1);
}

const std::byte* Palette::panel(int index, const Kernels& kernels) const {
  const std::byte* indices = indices_ + index * panel_bytes(shape_);
  if (shape_.bits == 8) return indices;
  const int count = shape_.depth * kPanelColumns;
  thread_local std::vector<std::byte> weights;
  weights.resize(std::max<size_t>(weights.size(), count));
  kernels.expand_palette(indices, shape_.bits, table_, count, weights.data());
  return weights.data();
}

std::span<const Outlier> Palette::outliers(int column) const {
  const uint32_t end = std::min<uint32_t>(starts_[column + 1], shape_.outliers);
  return {outliers_ + std::min(starts_[column], end), outliers_ + end};
}

void Palette::add_outliers(const float* input, int rows, int first, int end, float* output) const {
  const size_t depth = shape_.depth;
  for (int column = first; column < end; ++column) {
    std::array<float, kTileRows> sums{};
    for (const Outlier& outlier : outliers(column)) {
      const float* values = input + std::min<size_t>(outlier.position, depth - 1);
      const float weight = widen(outlier.half);
      for (int row = 0; row < rows; ++row) sums[row] += weight * values[row * depth];
    }
    for (int row = 0; row < rows; ++row) output[row * shape_.columns + column] += sums[row];
  }
}

void Palette::read_column(int column, float scale, const Kernels& kernels, float* weights) const {
  const std::byte* bytes = panel(column / kPanelColumns, kernels) + column % kPanelColumns * 4;
  for (int k = 0; k < shape_.depth; ++k) {
    const int weight = std::to_integer<int>(bytes[k / 4 * 4 * kPanelColumns + k % 4]) - 128;
    weights[k] = scale * static_cast<float>(weight);
  }
  for (const Outlier& outlier : outliers(column)) {
    weights[std::min<int>(outlier.position, shape_.depth - 1)] += widen(outlier.half);
  }
}

}  // namespace harken::kernels
