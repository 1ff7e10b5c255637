#include "kernels/formats/palette.h"
#include "kernels/simd/set.h"
#include "kernels/simd/vector.h"

namespace harken::kernels::simd {
namespace {

constexpr int kVector = 32;

// The part of a group's `vector`-th indices that lies in a field of `width` bits.
HARKEN_INLINE Bytes field(const std::byte* vectors, int width, int vector) {
  return bit_field(load_bytes(vectors + vector % width * kVector), vector / width * width, width);
}

template <int kLow, int kHigh>
void expand(const std::byte* indices, const std::byte* table, int count, std::byte* weights) {
  constexpr int kBits = kLow + kHigh;
  constexpr int kParts = kBits > 4 ? 1 << (kBits - 4) : 1;
  Bytes parts[kParts];
  for (int part = 0; part < kParts; ++part) parts[part] = load_table(table + 16 * part);
  for (int first = 0; first < count; first += kPaletteGroup, indices += kBits * kVector) {
    HARKEN_UNROLL
    for (int vector = 0; vector < kPaletteGroup / kVector; ++vector) {
      Bytes index = field(indices, kLow, vector);
      if constexpr (kHigh > 0) {
        index = with_high_bits(index, field(indices + kLow * kVector, kHigh, vector), kLow);
      }
      store_bytes(weights + first + vector * kVector, look_up<kParts>(parts, index));
    }
  }
}

}  // namespace

void expand_palette(const std::byte* indices, int bits, const std::byte* table, int count,
                    std::byte* weights) {
  const auto kernel = bits == 2   ? expand<2, 0>
                      : bits == 3 ? expand<2, 1>
                      : bits == 4 ? expand<4, 0>
                                  : expand<4, 2>;
  kernel(indices, table, count, weights);
}

}  // namespace harken::kernels::simd
