#pragma once

// Helpers for the files compiled with AVX2. Those files call no inline function of the standard
// library: the linker could pick their copy of it for CPUs without AVX2.

#include <immintrin.h>

#include <cstring>

#include "kernels/kernels.h"

#ifdef __GNUC__
#define HARKEN_INLINE inline __attribute__((always_inline))
#define HARKEN_UNROLL _Pragma("GCC unroll 16")
// Keeps a running sum in its register; otherwise the compiler regroups the additions and spills.
#define HARKEN_PIN(sum) asm volatile("" : "+x"(sum))
#define HARKEN_OPAQUE(pointer) asm volatile("" : "+r"(pointer))
#else
#define HARKEN_INLINE __forceinline
#define HARKEN_UNROLL
#define HARKEN_PIN(sum)
#define HARKEN_OPAQUE(pointer)
#endif

namespace harken::kernels::x86 {

constexpr float kLog2E = 1.44269504F;
constexpr float kLowest = -3e38F;

template <int N>
struct Rows {
  static constexpr int kCount = N;
};

// Calls `body` with the row count as a constant, so that its sums can live in registers.
template <class Body>
HARKEN_INLINE void with_rows(int rows, Body body) {
  static_assert(kTileRows == 6);
  switch (rows) {
    case 1:
      return body(Rows<1>{});
    case 2:
      return body(Rows<2>{});
    case 3:
      return body(Rows<3>{});
    case 4:
      return body(Rows<4>{});
    case 5:
      return body(Rows<5>{});
    default:
      return body(Rows<6>{});
  }
}

HARKEN_INLINE __m256 splat(float value) { return _mm256_set1_ps(value); }
HARKEN_INLINE __m256 load(const float* data) { return _mm256_loadu_ps(data); }
HARKEN_INLINE __m256 magnitude(__m256 x) { return _mm256_andnot_ps(splat(-0.0F), x); }

HARKEN_INLINE __m256i load_bytes(const void* data) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(data));
}

HARKEN_INLINE void store_bytes(void* data, __m256i bytes) {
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

HARKEN_INLINE float sum_lanes(__m256 x) {
  __m128 half = _mm_add_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
  half = _mm_add_ps(half, _mm_movehl_ps(half, half));
  return _mm_cvtss_f32(_mm_add_ss(half, _mm_movehdup_ps(half)));
}

HARKEN_INLINE float max_lanes(__m256 x) {
  __m128 half = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
  half = _mm_max_ps(half, _mm_movehl_ps(half, half));
  return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
}

// 2^x for x <= 0, to a relative error of 2e-7, or of 1e-4 when rough. The floor on x keeps later
// products clear of subnormal numbers, which are slow.
template <bool kRough = false>
HARKEN_INLINE __m256 power_of_two(__m256 x) {
  // Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the low bits.
  const __m256 rounder = splat(12582912.0F);
  x = _mm256_max_ps(x, splat(-60));
  const __m256 shifted = _mm256_add_ps(x, rounder);
  const __m256 f = _mm256_sub_ps(x, _mm256_sub_ps(shifted, rounder));
  __m256 p;
  if constexpr (kRough) {
    p = _mm256_fmadd_ps(f, splat(0.0551716154F), splat(0.242611636F));
    p = _mm256_fmadd_ps(f, p, splat(0.693261033F));
    p = _mm256_fmadd_ps(f, p, splat(0.999928044F));
  } else {
    p = _mm256_fmadd_ps(f, splat(0.0013276492F), splat(0.00967554913F));
    p = _mm256_fmadd_ps(f, p, splat(0.0555071329F));
    p = _mm256_fmadd_ps(f, p, splat(0.240221196F));
    p = _mm256_fmadd_ps(f, p, splat(0.693146967F));
    p = _mm256_fmadd_ps(f, p, splat(1.00000007F));
  }
  const __m256i exponent = _mm256_slli_epi32(_mm256_castps_si256(shifted), 23);
  return _mm256_castsi256_ps(_mm256_add_epi32(_mm256_castps_si256(p), exponent));
}

// Rounds 32 values to bytes, in order.
HARKEN_INLINE __m256i to_bytes(const float* values, __m256 scale) {
  __m256i whole[4];
  HARKEN_UNROLL
  for (int i = 0; i < 4; ++i) {
    whole[i] = _mm256_cvtps_epi32(_mm256_mul_ps(load(values + 8 * i), scale));
  }
  const __m256i packed = _mm256_packs_epi16(_mm256_packs_epi32(whole[0], whole[1]),
                                            _mm256_packs_epi32(whole[2], whole[3]));
  return _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

// rows.cpp
void layer_norm(const float* input, const float* gain, const float* bias, int size, float* output);
float quantise_row(const float* input, int size, ActivationBlock* blocks);
void finish_row(float* row, int size, const float* bias, bool gelu, const float* residual);
float maximum(const float* values, int size);
float sum_exp(const float* values, int size, float shift);

// products.cpp
void multiply_fp32(const TileProduct& job);
void multiply_fp16(const TileProduct& job);
void multiply_int8(const TileProduct& job);

// attention.cpp
void pack_int8(const float* keys, const float* values, int stride, int count, void* destination);
void attend_float(const AttentionTile& job);
void attend_int8(const AttentionTile& job);
void attend_history(const HistoryAttention& job);

}  // namespace harken::kernels::x86
