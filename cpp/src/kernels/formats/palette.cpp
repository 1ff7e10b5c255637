#include "kernels/formats/palette.h"

#include <algorithm>
#include <array>

#include "kernels/formats/half.h"
#include "kernels/scratch.h"

namespace harken::kernels {
namespace {

size_t panel_bytes(const Palette::Shape& shape) {
  return static_cast<size_t>(shape.depth) * kPanelColumns * shape.bits / 8;
}

size_t index_bytes(const Palette::Shape& shape) {
  return ceil_div(shape.columns, kPanelColumns) * panel_bytes(shape);
}

}  // namespace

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

size_t Palette::panel_bytes() const { return kernels::panel_bytes(shape_); }

const std::byte* Palette::panels(int first, int count, const Kernels& kernels) const {
  const std::byte* indices = indices_ + first * panel_bytes();
  if (shape_.bits == 8) return indices;
  const int size = count * shape_.depth * kPanelColumns;
  thread_local Scratch scratch;
  std::byte* weights = scratch.reserve(size);
  kernels.expand_palette(indices, shape_.bits, table_, size, weights);
  return weights;
}

std::span<const Outlier> Palette::outliers(int column) const {
  const uint32_t end = std::min<uint32_t>(starts_[column + 1], shape_.outliers);
  return {outliers_ + std::min(starts_[column], end), outliers_ + end};
}

void Palette::add_outliers(const float* input, int rows, int first, int end, float* output) const {
  constexpr int kRows = 6;  // at a time, so that their inputs stay in the cache
  const size_t depth = shape_.depth;
  for (; rows > 0; rows -= kRows) {
    const int count = std::min(rows, kRows);
    for (int column = first; column < end; ++column) {
      std::array<float, kRows> sums{};
      for (const Outlier& outlier : outliers(column)) {
        const float* values = input + std::min<size_t>(outlier.position, depth - 1);
        const float weight = widen(outlier.half);
        for (int row = 0; row < count; ++row) sums[row] += weight * values[row * depth];
      }
      for (int row = 0; row < count; ++row) output[row * shape_.columns + column] += sums[row];
    }
    input += count * depth;
    output += count * shape_.columns;
  }
}

void Palette::read_column(int column, float scale, const Kernels& kernels, float* weights) const {
  const std::byte* bytes = panels(column / kPanelColumns, 1, kernels) + column % kPanelColumns * 4;
  for (int k = 0; k < shape_.depth; ++k) {
    const int weight = std::to_integer<int>(bytes[k / 4 * 4 * kPanelColumns + k % 4]) - 128;
    weights[k] = scale * static_cast<float>(weight);
  }
  for (const Outlier& outlier : outliers(column)) {
    weights[std::min<int>(outlier.position, shape_.depth - 1)] += widen(outlier.half);
  }
}

}  // namespace harken::kernels
