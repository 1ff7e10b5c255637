#pragma once

#include "kernels/simd/vector.h"

namespace harken::kernels::vnni {
namespace {

using simd::Floats;

HARKEN_INLINE __m512i splat_word(const void* data) {
  int32_t word = 0;
  std::memcpy(&word, data, sizeof word);
  return _mm512_set1_epi32(word);
}

HARKEN_INLINE Floats half_to_floats(__m512i sums, int half) {
  return _mm256_cvtepi32_ps(half == 0 ? _mm512_castsi512_si256(sums)
                                      : _mm512_extracti64x4_epi64(sums, 1));
}

}  // namespace
}  // namespace harken::kernels::vnni
