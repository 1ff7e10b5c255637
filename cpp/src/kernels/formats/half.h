#pragma once

#include <bit>
#include <cstdint>

namespace harken::kernels {

// Scaling by 2^112 corrects the exponent's bias, and works for subnormal halves too.
inline float widen(uint16_t half) {
  const uint32_t bits = (half & 0x8000U) << 16 | (half & 0x7FFFU) << 13;
  return std::bit_cast<float>(bits) * 0x1p112F;
}

inline float widen(float value) { return value; }

}  // namespace harken::kernels
