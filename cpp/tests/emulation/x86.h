#pragma once

// tests/native/test_kernel_sets.py force-includes this in the kernels for AVX-VNNI, AVX-512 and
// AMX, so that they run on a CPU with AVX2. SIMDe's own aliases are not used, because they clash
// with the compiler's header, which the AVX2 parts still need.

#include <immintrin.h>
#include <simde/x86/avx512.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cstring>
#include <numeric>

#include "amx.h"

// What SIMDe 0.7 lacks.
namespace emulated {

template <class To, class From, class Function>
To on_halves(From whole, Function function) {
  __m256 halves[2];
  std::memcpy(halves, &whole, sizeof halves);
  for (__m256& half : halves) half = function(half);
  To result;
  std::memcpy(&result, halves, sizeof result);
  return result;
}

inline simde__m512 cvtepi32_ps(simde__m512i x) {
  return on_halves<simde__m512>(
      x, [](__m256 half) { return _mm256_cvtepi32_ps(_mm256_castps_si256(half)); });
}

inline simde__m512i cvtps_epi32(simde__m512 x) {
  return on_halves<simde__m512i>(
      x, [](__m256 half) { return _mm256_castsi256_ps(_mm256_cvtps_epi32(half)); });
}

inline simde__m512 permute_ps(simde__m512 x, int order) {
  const __m256i lanes =
      _mm256_broadcastsi128_si256(_mm_setr_epi32(order, order >> 2, order >> 4, order >> 6));
  return on_halves<simde__m512>(x, [&](__m256 half) { return _mm256_permutevar_ps(half, lanes); });
}

inline simde__m512 reduce_ps(simde__m512 x, int rounding) {
  assert(rounding == _MM_FROUND_TO_NEG_INF);
  return on_halves<simde__m512>(
      x, [](__m256 half) { return _mm256_sub_ps(half, _mm256_floor_ps(half)); });
}

inline float reduce_add_ps(simde__m512 x) {
  const auto lanes = std::bit_cast<std::array<float, 16>>(x);
  return std::reduce(lanes.begin(), lanes.end());
}

inline float reduce_max_ps(simde__m512 x) {
  return std::ranges::max(std::bit_cast<std::array<float, 16>>(x));
}

}  // namespace emulated

// Macros in some compilers.
#undef _mm256_dpwssd_epi32
#undef _mm256_dpbusd_avx_epi32
#undef _mm512_extracti64x4_epi64
#undef _mm512_permute_ps
#undef _mm512_reduce_ps
#undef _mm512_scalef_ps
#undef _mm512_setr_epi32
#undef _mm512_shuffle_f32x4
#undef _mm512_srli_epi16
#undef _mm512_srli_epi32

#define __m512 simde__m512
#define __m512i simde__m512i
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#define _mm256_dpwssd_epi32 simde_mm256_dpwssd_epi32
#define _mm512_abs_ps simde_mm512_abs_ps
#define _mm512_add_epi32 simde_mm512_add_epi32
#define _mm512_add_ps simde_mm512_add_ps
#define _mm512_and_si512 simde_mm512_and_si512
#define _mm512_broadcast_i32x4 simde_mm512_broadcast_i32x4
#define _mm512_castsi512_si256 simde_mm512_castsi512_si256
#define _mm512_cvtepi32_ps emulated::cvtepi32_ps
#define _mm512_cvtepi8_epi16 simde_mm512_cvtepi8_epi16
#define _mm512_cvtps_epi32 emulated::cvtps_epi32
#define _mm512_div_ps simde_mm512_div_ps
#define _mm512_dpbusd_epi32 simde_mm512_dpbusd_epi32
#define _mm512_dpwssd_epi32 simde_mm512_dpwssd_epi32
#define _mm512_extracti64x4_epi64 simde_mm512_extracti64x4_epi64
#define _mm512_fmadd_ps simde_mm512_fmadd_ps
#define _mm512_fnmadd_ps simde_mm512_fnmadd_ps
#define _mm512_load_si512 simde_mm512_load_si512
#define _mm512_loadu_ps simde_mm512_loadu_ps
#define _mm512_loadu_si512 simde_mm512_loadu_si512
#define _mm512_mask_blend_ps simde_mm512_mask_blend_ps
#define _mm512_max_ps simde_mm512_max_ps
#define _mm512_min_ps simde_mm512_min_ps
#define _mm512_mul_ps simde_mm512_mul_ps
#define _mm512_mullo_epi32 simde_mm512_mullo_epi32
#define _mm512_packs_epi16 simde_mm512_packs_epi16
#define _mm512_packs_epi32 simde_mm512_packs_epi32
#define _mm512_packus_epi16 simde_mm512_packus_epi16
#define _mm512_permute_ps emulated::permute_ps
#define _mm512_permutex2var_ps simde_mm512_permutex2var_ps
#define _mm512_permutexvar_epi32 simde_mm512_permutexvar_epi32
#define _mm512_reduce_add_ps emulated::reduce_add_ps
#define _mm512_reduce_max_ps emulated::reduce_max_ps
#define _mm512_reduce_ps emulated::reduce_ps
#define _mm512_scalef_ps simde_mm512_scalef_ps
#define _mm512_set1_epi32 simde_mm512_set1_epi32
#define _mm512_set1_epi8 simde_mm512_set1_epi8
#define _mm512_set1_ps simde_mm512_set1_ps
#define _mm512_setr_epi32 simde_mm512_setr_epi32
#define _mm512_shuffle_epi8 simde_mm512_shuffle_epi8
#define _mm512_shuffle_f32x4 simde_mm512_shuffle_f32x4
#define _mm512_sqrt_ps simde_mm512_sqrt_ps
#define _mm512_srli_epi16 simde_mm512_srli_epi16
#define _mm512_srli_epi32 simde_mm512_srli_epi32
#define _mm512_store_si512 simde_mm512_store_si512
#define _mm512_storeu_ps simde_mm512_storeu_ps
#define _mm512_storeu_si512 simde_mm512_storeu_si512
#define _mm512_sub_ps simde_mm512_sub_ps
