#include "kernels/simd/set.h"

#include "kernels/simd/vector.h"

namespace harken::kernels::simd {

const Kernels& set() {
  static const Kernels kSet{
      .name = kSetName,
      .layer_norm = layer_norm,
      .quantise_row = quantise_row,
      .multiply_fp32 = multiply_fp32,
      .multiply_fp16 = multiply_fp16,
      .multiply_int8 = multiply_int8,
      .expand_palette = expand_palette,
      .finish_row = finish_row,
      .pack_float = portable().pack_float,
      .pack_int8 = pack_int8,
      .attend_float = attend_float,
      .attend_int8 = attend_int8,
      .attend_history = attend_history,
      .maximum = maximum,
      .sum_exp = sum_exp,
  };
  return kSet;
}

}  // namespace harken::kernels::simd
