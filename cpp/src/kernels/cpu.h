#pragma once

namespace harken::kernels {

// The instruction sets that both the CPU and the operating system support.
struct CpuFeatures {
  bool avx2 = false;  // with FMA and F16C
  bool vnni = false;  // with all that, and AVX-512 F, BW, DQ and VL
  bool neon_dot_product = false;
};

CpuFeatures cpu_features();

}  // namespace harken::kernels
