#pragma once

// Reads single numbers of packed keys and values.

#include "kernels/layout.h"

namespace harken::kernels {

inline float key_at(const FloatKeyBlock& block, int p, int d) { return block.keys[d][p]; }

inline float value_at(const FloatKeyBlock& block, int p, int d) { return block.values[p][d]; }

inline float key_at(const Int8KeyBlock& block, int p, int d) {
  const int8_t key = block.keys[d / 2][p][d % 2];
  return static_cast<float>(key) * block.key_scales[p];
}

inline float value_at(const Int8KeyBlock& block, int p, int d) {
  const int8_t value = block.values[p / 2][d][p % 2];
  return static_cast<float>(value) * block.value_scales[p];
}

}  // namespace harken::kernels
