#define HARKEN_DOT_VECTOR "kernels/neon/dot_vector.h"

#include "kernels/dot/attention.h"
#include "kernels/dot/peaks.h"
#include "kernels/dot/product.h"
#include "kernels/sets.h"

namespace harken::kernels {

const Kernels& neon_set() {
  static const Kernels kSet = [] {
    Kernels kernels = simd_set();
    kernels.rotated_int8 = simd::kDotProduct<>;
    kernels.attend_in_bytes = simd::attend_in_bytes;
    kernels.peaks.bytes = simd::dot_peak;
    return kernels;
  }();
  return kSet;
}

}  // namespace harken::kernels
