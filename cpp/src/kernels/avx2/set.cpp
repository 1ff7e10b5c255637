#include "kernels/avx2/vector.h"

namespace harken::kernels {

const Kernels& avx2() {
  static const Kernels kSet{
      .name = "avx2",
      .layer_norm = x86::layer_norm,
      .quantise_row = x86::quantise_row,
      .multiply_fp32 = x86::multiply_fp32,
      .multiply_fp16 = x86::multiply_fp16,
      .multiply_int8 = x86::multiply_int8,
      .finish_row = x86::finish_row,
      .pack_float = portable().pack_float,
      .pack_int8 = x86::pack_int8,
      .attend_float = x86::attend_float,
      .attend_int8 = x86::attend_int8,
      .attend_history = x86::attend_history,
      .maximum = x86::maximum,
      .sum_exp = x86::sum_exp,
  };
  return kSet;
}

}  // namespace harken::kernels
