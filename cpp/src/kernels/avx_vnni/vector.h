#pragma once

// The operations of dot/vector.h in AVX-VNNI, which has AVX-512's dot products at 256 bits.

#include "kernels/simd/vector.h"

namespace harken::kernels::simd {
namespace {

constexpr int kRegisters = 16;
constexpr int kByteOffset = 128;

using Ints = __m256i;
using Word = __m256i;

HARKEN_INLINE Ints splat_int(int32_t value) { return _mm256_set1_epi32(value); }
HARKEN_INLINE Floats to_floats(Ints x) { return _mm256_cvtepi32_ps(x); }
HARKEN_INLINE Bytes from_unsigned(Bytes bytes) { return bytes; }
HARKEN_INLINE Word load_word(const void* data) { return splat_word(data); }

HARKEN_INLINE void add_products(Ints& sums, Bytes bytes, Word word) {
#if defined(__GNUC__) && defined(__AVXVNNI__)
  // Given the intrinsic, GCC copies each sum to another register and back.
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(bytes), "x"(word));
#else
  sums = _mm256_dpbusd_avx_epi32(sums, bytes, word);
#endif
}

HARKEN_INLINE Ints add_fours(Ints sums, Bytes bytes) {
  add_products(sums, _mm256_set1_epi8(1), bytes);
  return sums;
}

HARKEN_INLINE void prefetch_far(const void* address) {
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T1);
}

}  // namespace
}  // namespace harken::kernels::simd
