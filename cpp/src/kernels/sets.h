#pragma once

// The kernels of each instruction set, from the folder of that name. Each may be called only on a
// CPU that has the set; docs/kernels.md says what that takes.

#include "kernels/kernels.h"

namespace harken::kernels {

// The kernels of simd/, which the other sets start from. They lack a rotated_int8 product.
const Kernels& simd_set();

const Kernels& avx2_set();
const Kernels& avx_vnni_set();
const Kernels& vnni_set();
const Kernels& amx_set();

const Kernels& neon_set();
const Kernels& i8mm_set();

}  // namespace harken::kernels
