#pragma once

// How a product reads a block of weights. A block is eight 64-byte lines, each holding four steps
// of depth for a panel's 16 columns.

#include "kernels/simd/vector.h"

namespace harken::kernels::simd {
namespace {

struct ByteLines {
  static constexpr int kBlockBytes = kBlockDepth * kPanelColumns;

  explicit ByteLines(const TileProduct& /*job*/) {}

  // The bytes of a line from `offset` on.
  static HARKEN_INLINE Bytes load(const std::byte* block, int line, int offset) {
    return load_bytes(block + line * kLine + offset);
  }
};

// The 4-bit indices of formats/palette.h, which become weights in the registers.
struct NibbleLines {
  static constexpr int kBlockBytes = ByteLines::kBlockBytes / 2;

  Bytes table;

  explicit NibbleLines(const TileProduct& job) : table(load_table(job.table)) {}

  HARKEN_INLINE Bytes load(const std::byte* block, int line, int offset) const {
    // Stops the compiler from keeping these bytes in a register for the other line that shares
    // them, which would spill the sums.
    HARKEN_OPAQUE(block);
    const Bytes pairs = load_bytes(block + (line / 4 * 2 + line % 2) * kLine + offset);
    return look_up<1>(&table, bit_field(pairs, line / 2 % 2 * 4, 4));
  }
};

}  // namespace
}  // namespace harken::kernels::simd
