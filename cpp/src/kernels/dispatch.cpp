#include "kernels/kernels.h"

#if defined(HARKEN_X86) && defined(_MSC_VER)
#include <intrin.h>
#endif

namespace harken::kernels {
namespace {

#ifdef HARKEN_X86
// Every CPU with AVX2 and FMA also has F16C.
bool has_avx2() {
#ifdef _MSC_VER
  constexpr int kFmaAndSavedState = 1 << 12 | 1 << 27;
  int basic[4];
  int extended[4];
  __cpuid(basic, 1);
  __cpuidex(extended, 7, 0);
  return (basic[2] & kFmaAndSavedState) == kFmaAndSavedState && (_xgetbv(0) & 6) == 6 &&
         (extended[1] & 1 << 5) != 0;
#else
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#endif
}
#endif

}  // namespace

std::vector<const Kernels*> supported() {
  std::vector<const Kernels*> sets{&portable()};
#ifdef HARKEN_X86
  if (has_avx2()) sets.push_back(&avx2());
#endif
  return sets;
}

const Kernels& best() {
  static const Kernels& chosen = *supported().back();
  return chosen;
}

}  // namespace harken::kernels
