#pragma once

#include "kernels/formats/grouped_int8.h"
#include "kernels/simd/row_math.h"
#include "kernels/simd/weight_lines.h"

namespace harken::kernels::simd {
namespace {

// Each instruction set supplies a Panel, the integer totals of kRows rows by kPanelColumns:
//   start(job), reset(start)           what the totals begin at, and setting them to it
//   add_block(blocks, weights, lines)  adds kBlockDepth of depth, times each row's multiplier
//   floats(row, half)                  eight of the totals
template <int kRows, class Panel, class Lines = ByteLines>
void multiply_bytes(const TileProduct& shared_job) {
  const TileProduct job = shared_job;
  const auto* tile = reinterpret_cast<const GroupedTile*>(job.activations);
  const ptrdiff_t depth = job.depth;
  const int panels = job.panels;
  const std::byte* weights = job.weights;
  const std::byte* upcoming = job.upcoming ? job.upcoming : weights;
  const Lines lines(job);
  Panel totals[kStreamedPanels];
  const auto start = Panel::start(shared_job);
  for (int panel = 0; panel < panels; ++panel) totals[panel].reset(start);
  for (ptrdiff_t k = 0; k < depth; k += kBlockDepth) {
    const ActivationBlock* blocks = tile->blocks[k / kBlockDepth];
    for (int panel = 0; panel < panels; ++panel, upcoming += kLine) {
      prefetch(upcoming);
      // Stops the compiler from hoisting the block's broadcasts, which it would have to spill.
      HARKEN_OPAQUE(blocks);
      const ptrdiff_t block = static_cast<size_t>(panel * depth + k) / kBlockDepth;
      totals[panel].add_block(blocks, weights + block * Lines::kBlockBytes, lines);
    }
  }
  for (int column = 0; column < panels * kPanelColumns; column += 8) {
    const Floats column_scales = load(job.column_scales + column);
    HARKEN_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const Floats sums = totals[column / kPanelColumns].floats(row, column / 8 % 2);
      store_outputs<true>(job, row, column,
                          multiply(sums, multiply(splat(tile->row_scales[row]), column_scales)));
    }
  }
}

}  // namespace
}  // namespace harken::kernels::simd
