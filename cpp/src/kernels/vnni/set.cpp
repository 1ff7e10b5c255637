#define HARKEN_WIDE_VECTOR
#define HARKEN_DOT_VECTOR "kernels/vnni/wide_vector.h"

#include "kernels/dot/attention.h"
#include "kernels/dot/peaks.h"
#include "kernels/dot/product.h"
#include "kernels/sets.h"
#include "kernels/simd/conformer.h"
#include "kernels/vnni/loops.h"

namespace harken::kernels {

const Kernels& vnni_set() {
  static const Kernels kSet = [] {
    Kernels kernels = avx2_set();
    kernels.name = "vnni";
    kernels.layer_norm = simd::normalise;
    kernels.grouped_int8.multiply = vnni::multiply_int8;
    kernels.attend_int8 = vnni::attend_int8;
    kernels.rotated_int8 = simd::kDotProduct<>;
    kernels.attend_in_bytes = simd::attend_in_bytes;
    kernels.conformer = simd::kConformerKernels;
    kernels.peaks = {simd::float_peak, simd::dot_peak, simd::read_peak};
    return kernels;
  }();
  return kSet;
}

}  // namespace harken::kernels
