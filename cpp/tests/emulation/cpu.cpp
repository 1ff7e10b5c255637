// Stands in for kernels/cpu.cpp when the VNNI kernels are built with avx512.h.

#include "kernels/cpu.h"

namespace harken::kernels {

CpuFeatures cpu_features() { return {.avx2 = true, .vnni = true}; }

}  // namespace harken::kernels
