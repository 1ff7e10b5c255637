#include "kernels/vnni/set.h"

#include "kernels/simd/set.h"

namespace harken::kernels::vnni {

const Kernels& set() {
  static const Kernels kSet = [] {
    Kernels kernels = simd::set();
    kernels.name = "vnni";
    kernels.multiply_int8 = multiply_int8;
    kernels.attend_int8 = attend_int8;
    return kernels;
  }();
  return kSet;
}

}  // namespace harken::kernels::vnni
