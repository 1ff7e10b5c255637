#include <cstdlib>
#include <string>

#include "base/error.h"
#include "kernels/cpu.h"
#include "kernels/kernels.h"
#include "kernels/sets.h"

namespace harken::kernels {

std::vector<const Kernels*> supported() {
  std::vector<const Kernels*> sets{&portable()};
  [[maybe_unused]] const CpuFeatures cpu = cpu_features();
#ifdef HARKEN_X86
  if (cpu.avx2) sets.push_back(&avx2_set());
#ifdef HARKEN_AVX_VNNI
  if (cpu.avx_vnni) sets.push_back(&avx_vnni_set());
#endif
  if (cpu.vnni) sets.push_back(&vnni_set());
#ifdef HARKEN_AMX
  if (cpu.amx) sets.push_back(&amx_set());
#endif
#endif
#ifdef HARKEN_ARM
  if (cpu.neon_dot_product) sets.push_back(&neon_set());
#ifdef HARKEN_I8MM
  if (cpu.i8mm) sets.push_back(&i8mm_set());
#endif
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
