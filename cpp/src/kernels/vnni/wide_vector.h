#pragma once

// The operations of simd/vector.h and dot/vector.h that the kernels of dot/ need, in AVX-512.

#include <immintrin.h>

#include "kernels/simd/common.h"

namespace harken::kernels::simd {
namespace {

constexpr int kLanes = 16;
constexpr int kRegisters = 32;
constexpr int kByteOffset = 128;

using Floats = __m512;
using Bytes = __m512i;
using Ints = __m512i;
using Word = __m512i;

HARKEN_INLINE Floats splat(float value) { return _mm512_set1_ps(value); }
HARKEN_INLINE Floats load(const float* data) { return _mm512_loadu_ps(data); }
HARKEN_INLINE void store(float* data, Floats x) { _mm512_storeu_ps(data, x); }
HARKEN_INLINE Floats magnitude(Floats x) { return _mm512_abs_ps(x); }
HARKEN_INLINE Floats add(Floats a, Floats b) { return _mm512_add_ps(a, b); }
HARKEN_INLINE Floats subtract(Floats a, Floats b) { return _mm512_sub_ps(a, b); }
HARKEN_INLINE Floats multiply(Floats a, Floats b) { return _mm512_mul_ps(a, b); }
HARKEN_INLINE Floats divide(Floats a, Floats b) { return _mm512_div_ps(a, b); }
HARKEN_INLINE Floats larger(Floats a, Floats b) { return _mm512_max_ps(a, b); }
HARKEN_INLINE Floats smaller(Floats a, Floats b) { return _mm512_min_ps(a, b); }
HARKEN_INLINE Floats square_root(Floats x) { return _mm512_sqrt_ps(x); }
HARKEN_INLINE float sum_lanes(Floats x) { return _mm512_reduce_add_ps(x); }
HARKEN_INLINE float max_lanes(Floats x) { return _mm512_reduce_max_ps(x); }
HARKEN_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }

HARKEN_INLINE Floats subtract_product(Floats a, Floats b, Floats c) {
  return _mm512_fnmadd_ps(a, b, c);
}

HARKEN_INLINE Floats fraction_of(Floats x) { return _mm512_reduce_ps(x, _MM_FROUND_TO_NEG_INF); }
HARKEN_INLINE Floats scale_by_floor(Floats x, Floats power) { return _mm512_scalef_ps(x, power); }

HARKEN_INLINE Floats hadamard_lanes(Floats x) {
  // The upper lane of each pair is subtracted from the lower.
  const auto signs = [](__mmask16 upper) {
    return _mm512_mask_blend_ps(upper, splat(1), splat(-1));
  };
  x = multiply_add(x, signs(0xAAAA), _mm512_permute_ps(x, 0xB1));
  x = multiply_add(x, signs(0xCCCC), _mm512_permute_ps(x, 0x4E));
  x = multiply_add(x, signs(0xF0F0), _mm512_shuffle_f32x4(x, x, 0xB1));
  return multiply_add(x, signs(0xFF00), _mm512_shuffle_f32x4(x, x, 0x4E));
}

HARKEN_INLINE void zip(Floats& a, Floats& b) {
  const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  const Floats first = _mm512_permutex2var_ps(a, low, b);
  b = _mm512_permutex2var_ps(a, _mm512_add_epi32(low, _mm512_set1_epi32(8)), b);
  a = first;
}

HARKEN_INLINE Ints splat_int(int32_t value) { return _mm512_set1_epi32(value); }
HARKEN_INLINE Floats to_floats(Ints x) { return _mm512_cvtepi32_ps(x); }
HARKEN_INLINE Bytes load_bytes(const void* data) { return _mm512_loadu_si512(data); }
HARKEN_INLINE void store_bytes(void* data, Bytes bytes) { _mm512_storeu_si512(data, bytes); }
HARKEN_INLINE Bytes from_unsigned(Bytes bytes) { return bytes; }

HARKEN_INLINE Bytes bit_field(Bytes bytes, int shift, int width) {
  return _mm512_and_si512(_mm512_srli_epi16(bytes, shift),
                          _mm512_set1_epi8(static_cast<char>((1 << width) - 1)));
}

HARKEN_INLINE Bytes load_table(const void* entries) {
  return _mm512_broadcast_i32x4(_mm_loadu_si128(static_cast<const __m128i*>(entries)));
}

template <int kTables>
HARKEN_INLINE Bytes look_up(const Bytes* tables, Bytes index) {
  static_assert(kTables == 1);
  return _mm512_shuffle_epi8(*tables, index);
}

HARKEN_INLINE Word load_word(const void* data) {
  int32_t word = 0;
  std::memcpy(&word, data, sizeof word);
  return splat_int(word);
}

HARKEN_INLINE void add_products(Ints& sums, Bytes bytes, Word word) {
#if defined(__GNUC__) && defined(__AVX512VNNI__)
  // Given the intrinsic, GCC copies each sum to another register and back.
  asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(bytes), "v"(word));
#else
  sums = _mm512_dpbusd_epi32(sums, bytes, word);
#endif
}

HARKEN_INLINE Ints add_fours(Ints sums, Bytes bytes) {
  return _mm512_dpbusd_epi32(sums, _mm512_set1_epi8(1), bytes);
}

HARKEN_INLINE Bytes to_bytes(const float* values, Floats scale) {
  const auto whole = [&](int i) {
    return _mm512_cvtps_epi32(multiply(load(values + 16 * i), scale));
  };
  const Bytes packed = _mm512_packs_epi16(_mm512_packs_epi32(whole(0), whole(1)),
                                          _mm512_packs_epi32(whole(2), whole(3)));
  const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  return _mm512_permutexvar_epi32(order, packed);
}

HARKEN_INLINE Bytes to_fours(const Floats (&x)[4]) {
  const auto whole = [&](int i) { return _mm512_cvtps_epi32(x[i]); };
  const Bytes packed = _mm512_packus_epi16(_mm512_packs_epi32(whole(0), whole(1)),
                                           _mm512_packs_epi32(whole(2), whole(3)));
  const __m128i order = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  return _mm512_shuffle_epi8(packed, _mm512_broadcast_i32x4(order));
}

HARKEN_INLINE void prefetch(const void* address) {
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
}

HARKEN_INLINE void prefetch_far(const void* address) {
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T1);
}

// As in simd/exponential.h, from instructions that split and scale by an exponent.
template <bool kRough = false>
HARKEN_INLINE Floats power_of_two(Floats x) {
  x = larger(x, splat(-60));
  const Floats f = fraction_of(x);
  Floats p;
  if constexpr (kRough) {
    p = multiply_add(f, splat(0.078024741F), splat(0.226067375F));
    p = multiply_add(f, p, splat(0.695833173F));
    p = multiply_add(f, p, splat(0.999925288F));
  } else {
    p = multiply_add(f, splat(0.0018775767F), splat(0.0089893397F));
    p = multiply_add(f, p, splat(0.055826318F));
    p = multiply_add(f, p, splat(0.24015361F));
    p = multiply_add(f, p, splat(0.69315308F));
    p = multiply_add(f, p, splat(0.99999994F));
  }
  return scale_by_floor(p, x);
}

}  // namespace
}  // namespace harken::kernels::simd
