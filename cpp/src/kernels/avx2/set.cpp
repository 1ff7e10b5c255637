#include "kernels/simd/set.h"

#include "kernels/avx2/product.h"
#include "kernels/sets.h"

namespace harken::kernels {

const Kernels& avx2_set() {
  static const Kernels kSet = [] {
    Kernels kernels = simd_set();
    kernels.grouped_int8.multiply_nibbles = simd::multiply_nibbles;
    // AVX2's 16-bit sums need activations quantised by blocks, even with rotated weights.
    kernels.rotated_int8 = kernels.grouped_int8;
    kernels.rotated_int8.prepare_row = simd::rotate_and_quantise_row;
    return kernels;
  }();
  return kSet;
}

}  // namespace harken::kernels
