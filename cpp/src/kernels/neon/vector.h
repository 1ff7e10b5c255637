#pragma once

// The operations of simd/vector.h in NEON, on pairs of registers.

#include <arm_neon.h>
#ifdef _MSC_VER
#include <intrin.h>
#endif

#include "kernels/simd/common.h"

namespace harken::kernels::simd {
namespace {

constexpr const char* kSetName = "neon";
constexpr int kLanes = 8;

struct Floats {
  float32x4_t low;
  float32x4_t high;
};

struct Bytes {
  int8x16_t low;
  int8x16_t high;
};

HARKEN_INLINE Floats splat(float value) { return {vdupq_n_f32(value), vdupq_n_f32(value)}; }
HARKEN_INLINE Floats load(const float* data) { return {vld1q_f32(data), vld1q_f32(data + 4)}; }
HARKEN_INLINE Floats magnitude(Floats x) { return {vabsq_f32(x.low), vabsq_f32(x.high)}; }
HARKEN_INLINE Floats square_root(Floats x) { return {vsqrtq_f32(x.low), vsqrtq_f32(x.high)}; }
HARKEN_INLINE Floats swap_neighbours(Floats x) { return {vrev64q_f32(x.low), vrev64q_f32(x.high)}; }
HARKEN_INLINE Floats swap_halves(Floats x) { return {x.high, x.low}; }
HARKEN_INLINE float first_lane(Floats x) { return vgetq_lane_f32(x.low, 0); }
HARKEN_INLINE float sum_lanes(Floats x) { return vaddvq_f32(vaddq_f32(x.low, x.high)); }
HARKEN_INLINE float max_lanes(Floats x) { return vmaxnmvq_f32(vmaxnmq_f32(x.low, x.high)); }

HARKEN_INLINE Floats splat_bits(int32_t bits) {
  const float32x4_t x = vreinterpretq_f32_s32(vdupq_n_s32(bits));
  return {x, x};
}

HARKEN_INLINE Floats load(const uint16_t* halves) {
  const float16x8_t x = vreinterpretq_f16_u16(vld1q_u16(halves));
  return {vcvt_f32_f16(vget_low_f16(x)), vcvt_high_f32_f16(x)};
}

HARKEN_INLINE void store(float* data, Floats x) {
  vst1q_f32(data, x.low);
  vst1q_f32(data + 4, x.high);
}

HARKEN_INLINE void store_aligned(float* data, Floats x) { store(data, x); }

HARKEN_INLINE Floats add(Floats a, Floats b) {
  return {vaddq_f32(a.low, b.low), vaddq_f32(a.high, b.high)};
}

HARKEN_INLINE Floats subtract(Floats a, Floats b) {
  return {vsubq_f32(a.low, b.low), vsubq_f32(a.high, b.high)};
}

HARKEN_INLINE Floats multiply(Floats a, Floats b) {
  return {vmulq_f32(a.low, b.low), vmulq_f32(a.high, b.high)};
}

HARKEN_INLINE Floats divide(Floats a, Floats b) {
  return {vdivq_f32(a.low, b.low), vdivq_f32(a.high, b.high)};
}

HARKEN_INLINE Floats larger(Floats a, Floats b) {
  return {vmaxnmq_f32(a.low, b.low), vmaxnmq_f32(a.high, b.high)};
}

HARKEN_INLINE Floats smaller(Floats a, Floats b) {
  return {vminnmq_f32(a.low, b.low), vminnmq_f32(a.high, b.high)};
}

HARKEN_INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
  return {vfmaq_f32(c.low, a.low, b.low), vfmaq_f32(c.high, a.high, b.high)};
}

HARKEN_INLINE Floats subtract_product(Floats a, Floats b, Floats c) {
  return {vfmsq_f32(c.low, a.low, b.low), vfmsq_f32(c.high, a.high, b.high)};
}

HARKEN_INLINE Floats hadamard_lanes(Floats x) {
  static constexpr float kSigns[2][8] = {{1, -1, 1, -1, 1, -1, 1, -1},
                                         {1, 1, -1, -1, 1, 1, -1, -1}};
  x = multiply_add(x, load(kSigns[0]), swap_neighbours(x));
  x = multiply_add(x, load(kSigns[1]), {vextq_f32(x.low, x.low, 2), vextq_f32(x.high, x.high, 2)});
  return {vaddq_f32(x.low, x.high), vsubq_f32(x.low, x.high)};
}

HARKEN_INLINE Floats add_to_exponent(Floats x, Floats low_bits) {
  const auto half = [](float32x4_t value, float32x4_t bits) {
    const int32x4_t exponent = vshlq_n_s32(vreinterpretq_s32_f32(bits), 23);
    return vreinterpretq_f32_s32(vaddq_s32(vreinterpretq_s32_f32(value), exponent));
  };
  return {half(x.low, low_bits.low), half(x.high, low_bits.high)};
}

HARKEN_INLINE float round_up_within(float x, float low, float high) {
  const float32x2_t whole = vrndp_f32(vdup_n_f32(x));
  return vget_lane_f32(vminnm_f32(vmaxnm_f32(whole, vdup_n_f32(low)), vdup_n_f32(high)), 0);
}

HARKEN_INLINE Bytes load_bytes(const void* data) {
  const auto* bytes = static_cast<const int8_t*>(data);
  return {vld1q_s8(bytes), vld1q_s8(bytes + 16)};
}

HARKEN_INLINE void store_bytes(void* data, Bytes bytes) {
  vst1q_s8(static_cast<int8_t*>(data), bytes.low);
  vst1q_s8(static_cast<int8_t*>(data) + 16, bytes.high);
}

HARKEN_INLINE void store_interleaved(int8_t* data, Bytes even, Bytes odd) {
  store_bytes(data, {vzip1q_s8(even.low, odd.low), vzip2q_s8(even.low, odd.low)});
  store_bytes(data + 32, {vzip1q_s8(even.high, odd.high), vzip2q_s8(even.high, odd.high)});
}

HARKEN_INLINE Bytes bit_field(Bytes bytes, int shift, int width) {
  const int8x16_t right = vdupq_n_s8(static_cast<int8_t>(-shift));
  const int8x16_t mask = vdupq_n_s8(static_cast<int8_t>((1 << width) - 1));
  return {vandq_s8(vshlq_s8(bytes.low, right), mask), vandq_s8(vshlq_s8(bytes.high, right), mask)};
}

HARKEN_INLINE Bytes with_high_bits(Bytes low, Bytes high, int shift) {
  const int8x16_t left = vdupq_n_s8(static_cast<int8_t>(shift));
  return {vorrq_s8(low.low, vshlq_s8(high.low, left)),
          vorrq_s8(low.high, vshlq_s8(high.high, left))};
}

HARKEN_INLINE Bytes load_table(const void* entries) {
  const int8x16_t table = vld1q_s8(static_cast<const int8_t*>(entries));
  return {table, table};
}

template <int kTables>
HARKEN_INLINE Bytes look_up(const Bytes* tables, Bytes index) {
  const uint8x16_t low = vreinterpretq_u8_s8(index.low);
  const uint8x16_t high = vreinterpretq_u8_s8(index.high);
  if constexpr (kTables == 1) {
    return {vqtbl1q_s8(tables->low, low), vqtbl1q_s8(tables->low, high)};
  } else {
    const int8x16x4_t all{{tables[0].low, tables[1].low, tables[2].low, tables[3].low}};
    return {vqtbl4q_s8(all, low), vqtbl4q_s8(all, high)};
  }
}

HARKEN_INLINE void prefetch(const void* address) {
#if defined(__GNUC__) || defined(__clang__)
  __builtin_prefetch(address);
#else
  __prefetch(address);
#endif
}

HARKEN_INLINE int16x8_t to_shorts(Floats x) {
  return vqmovn_high_s32(vqmovn_s32(vcvtnq_s32_f32(x.low)), vcvtnq_s32_f32(x.high));
}

HARKEN_INLINE Bytes to_bytes(const float* values, Floats scale) {
  int16x8_t whole[4];
  HARKEN_UNROLL
  for (int i = 0; i < 4; ++i) whole[i] = to_shorts(multiply(load(values + 8 * i), scale));
  return {vqmovn_high_s16(vqmovn_s16(whole[0]), whole[1]),
          vqmovn_high_s16(vqmovn_s16(whole[2]), whole[3])};
}

HARKEN_INLINE int32_t block_offsets(Bytes bytes) {
  const int16x8_t pairs = vpadalq_s8(vpaddlq_s8(bytes.low), bytes.high);
  int16x4_t lanes = vadd_s16(vget_low_s16(pairs), vget_high_s16(pairs));
  lanes = vadd_s16(lanes, vext_s16(lanes, lanes, 2));
  return vget_lane_s32(vreinterpret_s32_s16(vmul_n_s16(lanes, -128)), 0);
}

HARKEN_INLINE Bytes to_fours(const Floats (&x)[4]) {
  const auto join = [](float32x4_t a, float32x4_t b, float32x4_t c, float32x4_t d) {
    const uint32x4_t two = vsliq_n_u32(vcvtnq_u32_f32(a), vcvtnq_u32_f32(b), 8);
    const uint32x4_t three = vsliq_n_u32(two, vcvtnq_u32_f32(c), 16);
    return vreinterpretq_s8_u32(vsliq_n_u32(three, vcvtnq_u32_f32(d), 24));
  };
  return {join(x[0].low, x[1].low, x[2].low, x[3].low),
          join(x[0].high, x[1].high, x[2].high, x[3].high)};
}

HARKEN_INLINE void zip(Floats& a, Floats& b) {
  const Floats first{vzip1q_f32(a.low, b.low), vzip2q_f32(a.low, b.low)};
  b = {vzip1q_f32(a.high, b.high), vzip2q_f32(a.high, b.high)};
  a = first;
}

}  // namespace
}  // namespace harken::kernels::simd
