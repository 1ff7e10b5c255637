#pragma once

// The product of formats/rotated_int8.h, for instruction sets that sum four bytes' products into
// 32 bits. See dot/vector.h.

#include "kernels/dot/vector.h"
#include "kernels/simd/row_math.h"
#include "kernels/simd/weight_lines.h"

namespace harken::kernels::simd {
namespace {

constexpr int kDotRows = 6;

// A tile holds only as many lines as its depth needs.
template <int kRows>
struct ByteTile {
  float scales[kRows];
  int32_t starts[kRows];  // initial sums, which cancel the weights' offset of 128
  alignas(kLine) int8_t lines[kMaxDepth / kLine][kRows][kLine];

  // Includes room for a load that reads one word past the end.
  static size_t size(int depth) { return offsetof(ByteTile, lines) + depth * kRows + 4; }

  static void quantise_row(const float* input, int depth, int row, std::byte* bytes) {
    auto* tile = reinterpret_cast<ByteTile*>(bytes);
    for (int line = 0; line < depth / kLine; ++line) prefetch_to_write(tile->lines[line][row]);
    alignas(kLine) float rotated[kMaxDepth];
    const float scale = max_lanes(rotate(input, depth, rotated)) / 127;
    const Floats inverse = splat(1 / scale);
    Ints sums = splat_int(0);
    for (int k = 0; k < depth; k += 4 * kLanes) {
      const Bytes values = to_bytes(rotated + k, inverse);
      store_bytes(&tile->lines[k / kLine][row][k % kLine], values);
      sums = add_fours(sums, values);
    }
    tile->scales[row] = scale;
    // The sum is below 2^24, so floats hold it exactly.
    tile->starts[row] = -128 * static_cast<int32_t>(sum_lanes(to_floats(sums)));
  }
};

template <Activation kActivation>
HARKEN_INLINE void finish_sums(const TileProduct& job, const float* row_scales, const float* sums,
                               int first, int columns) {
  for (int column = first; column < first + columns; column += kLanes, sums += kLanes) {
    const Floats scales = load(job.column_scales + column);
    const Floats bias = job.bias ? load(job.bias + column) : splat(-0.0F);
    ptrdiff_t index = column;
    for (int row = 0; row < job.rows; ++row, index += job.output_stride) {
      const Floats scale = multiply(splat(row_scales[row]), scales);
      const Floats value =
          activated<true>(add(multiply(load(sums + row * columns), scale), bias), kActivation);
      store(job.output + index, job.residual ? add(value, load(job.residual + index)) : value);
    }
  }
}

// Scales and finishes the sums of `columns` columns from `first` on, and stores them. It is not
// inlined, so that the loop over the depth has all the registers.
HARKEN_NOINLINE void store_sums(const TileProduct& shared_job, const float* row_scales,
                                const float* sums, int first, int columns) {
  const TileProduct job = shared_job;
  switch (job.activation) {
    case Activation::none:
      return finish_sums<Activation::none>(job, row_scales, sums, first, columns);
    case Activation::gelu:
      return finish_sums<Activation::gelu>(job, row_scales, sums, first, columns);
    case Activation::silu:
      return finish_sums<Activation::silu>(job, row_scales, sums, first, columns);
    case Activation::relu:
      return finish_sums<Activation::relu>(job, row_scales, sums, first, columns);
  }
}

// The outputs lie too far apart for the hardware prefetcher.
HARKEN_INLINE void prefetch_outputs(const TileProduct& job, int row, int first, int columns) {
  const ptrdiff_t index = ptrdiff_t{row} * job.output_stride + first;
  const float* output = job.output + index;
  for (int column = 0; column < columns; column += kPanelColumns) {
    prefetch_to_write(output + column);
    if (job.residual) prefetch(job.residual + index + column);
  }
}

// The sums of kRows rows by kPanels panels stay in registers for the whole depth.
template <class Tile, class Lines, int kRows, int kPanels>
HARKEN_NOINLINE void multiply_panels(const TileProduct& job, int first_panel) {
  constexpr int kParts = kPanelColumns / kLanes;
  constexpr int kVectors = kPanels * kParts;
  const auto* tile = reinterpret_cast<const Tile*>(job.activations);
  const int depth = job.depth;
  const ptrdiff_t panel_bytes = ptrdiff_t{depth} / kBlockDepth * Lines::kBlockBytes;
  const std::byte* weights = job.weights + first_panel * panel_bytes;
  const std::byte* upcoming =
      job.upcoming ? job.upcoming + first_panel * depth * kPanelColumns / kPrefetchShares : weights;
  const Lines lines(job);
  for (int row = 0; row < job.rows; ++row) {
    prefetch_outputs(job, row, first_panel * kPanelColumns, kVectors * kLanes);
  }

  Ints sums[kRows][kVectors];
  HARKEN_UNROLL
  for (int row = 0; row < kRows; ++row) {
    HARKEN_UNROLL
    for (Ints& sum : sums[row]) sum = splat_int(kByteOffset != 0 ? tile->starts[row] : 0);
  }
  for (int k = 0; k < depth;
       k += kBlockDepth, upcoming += kPanels * kLine, weights += Lines::kBlockBytes) {
    const int8_t* values = &tile->lines[k / kLine][0][k % kLine];
    HARKEN_UNROLL
    for (int step = 0; step < kBlockDepth / 4; ++step) {
      if (step < kPanels) prefetch_far(upcoming + step * kLine);
      Bytes columns[kVectors];
      HARKEN_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        columns[v] = from_unsigned(
            lines.load(weights + v / kParts * panel_bytes, step, v % kParts * 4 * kLanes));
      }
      HARKEN_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const Word word = load_word(values + row * kLine + 4 * step);
        HARKEN_UNROLL
        for (int v = 0; v < kVectors; ++v) add_products(sums[row][v], columns[v], word);
      }
    }
  }

  alignas(kLine) float totals[kRows][kVectors * kLanes];
  HARKEN_UNROLL
  for (int row = 0; row < kRows; ++row) {
    HARKEN_UNROLL
    for (int v = 0; v < kVectors; ++v) store(totals[row] + v * kLanes, to_floats(sums[row][v]));
  }
  store_sums(job, tile->scales, totals[0], first_panel * kPanelColumns, kVectors * kLanes);
}

// As many panels as the registers have room for, with their weights and one row's word.
constexpr int panels_for(int rows) {
  constexpr int kParts = kPanelColumns / kLanes;
  int panels = kStreamedPanels;
  while (panels > 1 && (rows + 1) * panels * kParts + 1 > kRegisters) panels /= 2;
  return panels;
}

// For up to kDotRows rows.
template <class Tile, class Lines = ByteLines>
void multiply_by_dots(const TileProduct& job) {
  with_rows(job.rows, [&](auto rows) {
    constexpr int kPanels = panels_for(rows.kCount);
    int panel = 0;
    for (; panel + kPanels <= job.panels; panel += kPanels) {
      multiply_panels<Tile, Lines, rows.kCount, kPanels>(job, panel);
    }
    for (; panel < job.panels; ++panel) multiply_panels<Tile, Lines, rows.kCount, 1>(job, panel);
  });
}

template <class Tile = ByteTile<kDotRows>>
constexpr ProductKernel kDotProduct{
    .tile_rows = kDotRows,
    .tile_panels = panels_for(kDotRows),
    .task_tiles = 50,
    .tile_bytes = Tile::size,
    .prepare_row = Tile::quantise_row,
    .multiply = multiply_by_dots<Tile>,
    .multiply_nibbles = multiply_by_dots<Tile, NibbleLines>,
};

}  // namespace
}  // namespace harken::kernels::simd
