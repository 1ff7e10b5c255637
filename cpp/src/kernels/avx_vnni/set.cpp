#define HARKEN_DOT_VECTOR "kernels/avx_vnni/vector.h"

#include "kernels/dot/attention.h"
#include "kernels/dot/peaks.h"
#include "kernels/dot/product.h"
#include "kernels/sets.h"

namespace harken::kernels {

const Kernels& avx_vnni_set() {
  static const Kernels kSet = [] {
    Kernels kernels = avx2_set();
    kernels.name = "avx-vnni";
    kernels.rotated_int8 = simd::kDotProduct<>;
    kernels.attend_in_bytes = simd::attend_in_bytes;
    kernels.peaks.bytes = simd::dot_peak;
    return kernels;
  }();
  return kSet;
}

}  // namespace harken::kernels
