#pragma once

#include "kernels/simd/vector.h"

namespace harken::kernels::simd {
namespace {

// Each instruction set supplies a Panel, the integer totals of kRows rows by kPanelColumns:
//   start(job), reset(start)    what the totals begin at, and setting them to it
//   add_block(blocks, weights)  adds kBlockDepth of depth, times each row's multiplier
//   floats(row, half)           eight of the totals
template <int kRows, class Panel>
void multiply_bytes(const TileProduct& job) {
  const auto* blocks = static_cast<const ActivationBlock*>(job.activations);
  const ptrdiff_t depth = job.depth;
  const int panels = job.panels;
  const std::byte* weights = job.weights;
  const std::byte* upcoming = job.upcoming ? job.upcoming : weights;
  Panel totals[kStreamedPanels];
  const auto start = Panel::start(job);
  for (int panel = 0; panel < panels; ++panel) totals[panel].reset(start);
  for (ptrdiff_t k = 0; k < depth; k += kBlockDepth, blocks += kTileRows) {
    for (int panel = 0; panel < panels; ++panel, upcoming += kLine) {
      prefetch(upcoming);
      // Stops the compiler from hoisting the block's broadcasts, which it would have to spill.
      HARKEN_OPAQUE(blocks);
      totals[panel].add_block(blocks, weights + (panel * depth + k) * kPanelColumns);
    }
  }
  for (int column = 0; column < panels * kPanelColumns; column += 8) {
    const Floats column_scales = load(job.column_scales + column);
    HARKEN_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const Floats sums = totals[column / kPanelColumns].floats(row, column / 8 % 2);
      store(job.output + row * job.output_stride + column,
            multiply(sums, multiply(splat(job.row_scales[row]), column_scales)));
    }
  }
}

}  // namespace
}  // namespace harken::kernels::simd
