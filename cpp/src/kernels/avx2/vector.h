#pragma once

// The operations of simd/vector.h in AVX2.

#include <immintrin.h>

#include "kernels/simd/common.h"

// Keeps a running sum in its register; otherwise the compiler regroups the additions and spills.
#ifdef __GNUC__
#define HARKEN_PIN(sum) asm volatile("" : "+x"(sum))
#else
#define HARKEN_PIN(sum)
#endif

namespace harken::kernels::simd {
namespace {

constexpr const char* kSetName = "avx2";
constexpr int kLanes = 8;

using Floats = __m256;
using Bytes = __m256i;

HARKEN_INLINE Floats splat(float value) { return _mm256_set1_ps(value); }
HARKEN_INLINE Floats load(const float* data) { return _mm256_loadu_ps(data); }
HARKEN_INLINE Floats magnitude(Floats x) { return _mm256_andnot_ps(splat(-0.0F), x); }
HARKEN_INLINE void store(float* data, Floats x) { _mm256_storeu_ps(data, x); }
HARKEN_INLINE void store_aligned(float* data, Floats x) { _mm256_store_ps(data, x); }
HARKEN_INLINE Floats add(Floats a, Floats b) { return _mm256_add_ps(a, b); }
HARKEN_INLINE Floats subtract(Floats a, Floats b) { return _mm256_sub_ps(a, b); }
HARKEN_INLINE Floats multiply(Floats a, Floats b) { return _mm256_mul_ps(a, b); }
HARKEN_INLINE Floats divide(Floats a, Floats b) { return _mm256_div_ps(a, b); }
HARKEN_INLINE Floats larger(Floats a, Floats b) { return _mm256_max_ps(a, b); }
HARKEN_INLINE Floats smaller(Floats a, Floats b) { return _mm256_min_ps(a, b); }
HARKEN_INLINE Floats square_root(Floats x) { return _mm256_sqrt_ps(x); }
HARKEN_INLINE Floats swap_neighbours(Floats x) { return _mm256_permute_ps(x, 0xB1); }
HARKEN_INLINE Floats swap_halves(Floats x) { return _mm256_permute2f128_ps(x, x, 1); }
HARKEN_INLINE float first_lane(Floats x) { return _mm256_cvtss_f32(x); }
HARKEN_INLINE Floats splat_bits(int32_t bits) {
  return _mm256_castsi256_ps(_mm256_set1_epi32(bits));
}

HARKEN_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }

HARKEN_INLINE Floats subtract_product(Floats a, Floats b, Floats c) {
  return _mm256_fnmadd_ps(a, b, c);
}

HARKEN_INLINE Floats hadamard_lanes(Floats x) {
  x = multiply_add(x, _mm256_setr_ps(1, -1, 1, -1, 1, -1, 1, -1), swap_neighbours(x));
  x = multiply_add(x, _mm256_setr_ps(1, 1, -1, -1, 1, 1, -1, -1), _mm256_permute_ps(x, 0x4E));
  return multiply_add(x, _mm256_setr_ps(1, 1, 1, 1, -1, -1, -1, -1), swap_halves(x));
}

HARKEN_INLINE Floats load(const uint16_t* halves) {
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(halves)));
}

HARKEN_INLINE Floats add_to_exponent(Floats x, Floats low_bits) {
  const __m256i exponent = _mm256_slli_epi32(_mm256_castps_si256(low_bits), 23);
  return _mm256_castsi256_ps(_mm256_add_epi32(_mm256_castps_si256(x), exponent));
}

HARKEN_INLINE float round_up_within(float x, float low, float high) {
  const __m128 whole = _mm_ceil_ps(_mm_set_ss(x));
  return _mm_cvtss_f32(_mm_min_ss(_mm_max_ss(whole, _mm_set_ss(low)), _mm_set_ss(high)));
}

HARKEN_INLINE Bytes load_bytes(const void* data) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(data));
}

HARKEN_INLINE void store_bytes(void* data, Bytes bytes) {
  _mm256_storeu_si256(static_cast<__m256i*>(data), bytes);
}

HARKEN_INLINE __m256i splat_word(const void* data) {
  int32_t word = 0;
  std::memcpy(&word, data, sizeof word);
  return _mm256_set1_epi32(word);
}

HARKEN_INLINE void prefetch(const void* address) {
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
}

HARKEN_INLINE float sum_lanes(Floats x) {
  __m128 half = _mm_add_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
  half = _mm_add_ps(half, _mm_movehl_ps(half, half));
  return _mm_cvtss_f32(_mm_add_ss(half, _mm_movehdup_ps(half)));
}

HARKEN_INLINE float max_lanes(Floats x) {
  __m128 half = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
  half = _mm_max_ps(half, _mm_movehl_ps(half, half));
  return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
}

HARKEN_INLINE Bytes to_bytes(const float* values, Floats scale) {
  __m256i whole[4];
  HARKEN_UNROLL
  for (int i = 0; i < 4; ++i) {
    whole[i] = _mm256_cvtps_epi32(_mm256_mul_ps(load(values + 8 * i), scale));
  }
  const __m256i packed = _mm256_packs_epi16(_mm256_packs_epi32(whole[0], whole[1]),
                                            _mm256_packs_epi32(whole[2], whole[3]));
  return _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

HARKEN_INLINE int32_t block_offsets(Bytes bytes) {
  const __m256i pairs = _mm256_maddubs_epi16(_mm256_set1_epi8(-128), bytes);
  __m128i lanes = _mm_add_epi16(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1));
  lanes = _mm_add_epi16(lanes, _mm_shuffle_epi32(lanes, 0x4E));
  lanes = _mm_add_epi16(lanes, _mm_shuffle_epi32(lanes, 0xB1));
  return _mm_cvtsi128_si32(_mm_sub_epi16(_mm_setzero_si128(), lanes));
}

HARKEN_INLINE void store_interleaved(int8_t* data, Bytes even, Bytes odd) {
  even = _mm256_permute4x64_epi64(even, 0xD8);
  odd = _mm256_permute4x64_epi64(odd, 0xD8);
  store_bytes(data, _mm256_unpacklo_epi8(even, odd));
  store_bytes(data + 32, _mm256_unpackhi_epi8(even, odd));
}

HARKEN_INLINE Bytes bit_field(Bytes bytes, int shift, int width) {
  return _mm256_and_si256(_mm256_srli_epi16(bytes, shift),
                          _mm256_set1_epi8(static_cast<char>((1 << width) - 1)));
}

HARKEN_INLINE Bytes with_high_bits(Bytes low, Bytes high, int shift) {
  return _mm256_or_si256(low, _mm256_slli_epi16(high, shift));
}

HARKEN_INLINE Bytes load_table(const void* entries) {
  return _mm256_broadcastsi128_si256(_mm_loadu_si128(static_cast<const __m128i*>(entries)));
}

template <int kTables>
HARKEN_INLINE Bytes look_up(const Bytes* tables, Bytes index) {
  if constexpr (kTables == 1) {
    return _mm256_shuffle_epi8(*tables, index);
  } else {
    // The blend selects by each byte's top bit, so the index bit that picks a table half moves
    // there.
    return _mm256_blendv_epi8(look_up<kTables / 2>(tables, index),
                              look_up<kTables / 2>(tables + kTables / 2, index),
                              _mm256_slli_epi16(index, kTables == 2 ? 3 : 2));
  }
}

// Rounds 16 values to 16 bits, in order.
HARKEN_INLINE __m256i to_shorts(Floats low, Floats high) {
  return _mm256_permute4x64_epi64(
      _mm256_packs_epi32(_mm256_cvtps_epi32(low), _mm256_cvtps_epi32(high)), 0xD8);
}

HARKEN_INLINE Bytes to_fours(const Floats (&x)[4]) {
  const auto whole = [&](int i) { return _mm256_cvtps_epi32(x[i]); };
  const Bytes packed = _mm256_packus_epi16(_mm256_packs_epi32(whole(0), whole(1)),
                                           _mm256_packs_epi32(whole(2), whole(3)));
  const __m128i order = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  return _mm256_shuffle_epi8(packed, _mm256_broadcastsi128_si256(order));
}

HARKEN_INLINE void zip(Floats& a, Floats& b) {
  const Floats low = _mm256_unpacklo_ps(a, b);
  const Floats high = _mm256_unpackhi_ps(a, b);
  a = _mm256_permute2f128_ps(low, high, 0x20);
  b = _mm256_permute2f128_ps(low, high, 0x31);
}

}  // namespace
}  // namespace harken::kernels::simd
