#include <cstdlib>
#include <string>

#include "error.h"
#include "kernels/cpu.h"
#include "kernels/kernels.h"
#include "kernels/simd/set.h"
#include "kernels/vnni/set.h"

namespace harken::kernels {

std::vector<const Kernels*> supported() {
  std::vector<const Kernels*> sets{&portable()};
  [[maybe_unused]] const CpuFeatures cpu = cpu_features();
#if defined(HARKEN_X86)
  if (cpu.avx2) sets.push_back(&simd::set());
  if (cpu.vnni) sets.push_back(&vnni::set());
#elif defined(HARKEN_ARM)
  if (cpu.neon_dot_product) sets.push_back(&simd::set());
#endif
  return sets;
}

const Kernels& choose(std::string_view name) {
  const std::vector<const Kernels*> sets = supported();
  if (name.empty()) return *sets.back();
  std::string names;
  for (const Kernels* set : sets) {
    if (name == set->name) return *set;
    names += names.empty() ? "" : ", ";
    names += set->name;
  }
  throw Error(ErrorKind::option, "HARKEN_KERNELS is '" + std::string(name) +
                                     "', but the kernels that this CPU can run are: " + names);
}

const Kernels& best() {
  static const Kernels& chosen = []() -> const Kernels& {
    const char* name = std::getenv("HARKEN_KERNELS");
    return choose(name ? name : "");
  }();
  return chosen;
}

}  // namespace harken::kernels
