// Stands in for kernels/cpu.cpp when the kernels are built with x86.h.

#include "kernels/cpu.h"

namespace harken::kernels {

CpuFeatures cpu_features() { return {.avx2 = true, .avx_vnni = true, .vnni = true, .amx = true}; }

}  // namespace harken::kernels
