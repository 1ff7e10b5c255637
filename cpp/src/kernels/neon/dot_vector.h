#pragma once

// The operations of dot/vector.h in NEON, on pairs of registers. SDOT wants both sides signed.

#include "kernels/simd/vector.h"

namespace harken::kernels::simd {
namespace {

constexpr int kRegisters = 16;
constexpr int kByteOffset = 0;

struct Ints {
  int32x4_t low;
  int32x4_t high;
};

using Word = int8x8_t;  // in its first lane

HARKEN_INLINE Ints splat_int(int32_t value) { return {vdupq_n_s32(value), vdupq_n_s32(value)}; }
HARKEN_INLINE Floats to_floats(Ints x) { return {vcvtq_f32_s32(x.low), vcvtq_f32_s32(x.high)}; }
HARKEN_INLINE void prefetch_far(const void* address) { prefetch(address); }

HARKEN_INLINE Bytes from_unsigned(Bytes bytes) {
  return {veorq_s8(bytes.low, vdupq_n_s8(INT8_MIN)), veorq_s8(bytes.high, vdupq_n_s8(INT8_MIN))};
}

// Reads the next word too, since a plain load needs no vector unit. One always follows in memory.
HARKEN_INLINE Word load_word(const void* data) { return vld1_s8(static_cast<const int8_t*>(data)); }

HARKEN_INLINE void add_products(Ints& sums, Bytes bytes, Word word) {
  sums.low = vdotq_lane_s32(sums.low, bytes.low, word, 0);
  sums.high = vdotq_lane_s32(sums.high, bytes.high, word, 0);
}

HARKEN_INLINE Ints add_fours(Ints sums, Bytes bytes) {
  add_products(sums, bytes, vdup_n_s8(1));
  return sums;
}

}  // namespace
}  // namespace harken::kernels::simd
