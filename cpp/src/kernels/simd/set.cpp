#include "kernels/simd/set.h"

#include "kernels/formats/floats.h"
#include "kernels/formats/grouped_int8.h"
#include "kernels/sets.h"
#include "kernels/simd/conformer.h"
#include "kernels/simd/peaks.h"

namespace harken::kernels {
namespace {

// The reference kernel with its functions replaced. The tile layout stays the same.
ProductKernel in_place_of(const WeightFormat& format, decltype(ProductKernel::multiply) multiply,
                          decltype(ProductKernel::prepare_row) prepare_row = nullptr) {
  ProductKernel kernel = format.reference;
  kernel.multiply = multiply;
  if (prepare_row) kernel.prepare_row = prepare_row;
  return kernel;
}

}  // namespace

const Kernels& simd_set() {
  using namespace simd;
  static const Kernels kSet{
      .name = kSetName,
      .layer_norm = layer_norm,
      .fp32 = in_place_of(kFp32, multiply_fp32),
      .fp16 = in_place_of(kFp16, multiply_fp16),
      .grouped_int8 = in_place_of(kGroupedInt8, multiply_int8, quantise_row),
      .expand_palette = expand_palette,
      .finish_row = finish_row,
      .pack_float = portable().pack_float,
      .pack_int8 = pack_int8,
      .attend_float = attend_float,
      .attend_int8 = attend_int8,
      .attend_history = attend_history,
      .maximum = maximum,
      .sum_exp = sum_exp,
      .conformer = kConformerKernels,
      .peaks = {.floats = float_peak, .read = read_peak},
  };
  return kSet;
}

}  // namespace harken::kernels
