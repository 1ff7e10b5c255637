#pragma once

#include "kernels/product.h"

namespace harken::kernels::simd {

void multiply_nibbles(const TileProduct& job);

}  // namespace harken::kernels::simd
