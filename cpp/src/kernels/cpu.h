#pragma once

namespace harken::kernels {

// The instruction sets that both the CPU and the operating system support.
struct CpuFeatures {
  bool avx2 = false;      // with FMA and F16C
  bool avx_vnni = false;  // with AVX2
  bool vnni = false;      // with AVX2, and AVX-512 F, BW, DQ and VL
  bool amx = false;       // for int8, with `vnni`
  bool neon_dot_product = false;
  bool i8mm = false;  // with the dot product
};

CpuFeatures cpu_features();

}  // namespace harken::kernels
