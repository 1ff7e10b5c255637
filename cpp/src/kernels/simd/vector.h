#pragma once

// The kernels in this folder are compiled for AVX2 on x86 and for NEON on Arm. Each supplies Floats
// (kLanes, which is 8), Bytes (32) and the same operations, of which these are not obvious:
//   multiply_add(a, b, c)      a * b + c, rounded once
//   subtract_product(a, b, c)  c - a * b, rounded once
//   larger(a, b), smaller      b where a is NaN
//   add_to_exponent(x, n)      x * 2^n, with n in the low bits of each lane
//   hadamard_lanes(x)          x times Sylvester's Hadamard matrix
//   to_bytes(values, scale)    four Floats' worth of scaled values, rounded, in order
//   block_offsets(bytes)       both of ActivationBlock::offsets
//   with_high_bits(a, b, n)    a | b << n in each byte
//   load_table(entries)        16 bytes, twice
//   look_up<n>(tables, index)  each byte's entry, in 1 or 4 such tables
//   to_fours(x)                rounds four Floats of 0 to 255; a lane gets a byte from each
//   zip(a, b)                  interleaves their lanes, the first half into a
// Some of the headers here are also compiled for AVX-512, with 16 lanes.

#if defined(HARKEN_WIDE_VECTOR)
#include "kernels/vnni/wide_vector.h"
#elif defined(HARKEN_ARM)
#include "kernels/neon/vector.h"
#else
#include "kernels/avx2/vector.h"
#endif
#ifndef HARKEN_WIDE_VECTOR
#include "kernels/simd/exponential.h"
#endif

namespace harken::kernels::simd {
namespace {

// Another core may have read the line last, and a plain prefetch would leave it shared.
HARKEN_INLINE void prefetch_to_write(const void* address) {
#ifdef __GNUC__
  __builtin_prefetch(address, 1);
#else
  prefetch(address);
#endif
}

HARKEN_INLINE void transpose(Floats (&x)[kLanes]) {
  HARKEN_UNROLL
  for (int round = 1; round < kLanes; round *= 2) {
    Floats next[kLanes];
    HARKEN_UNROLL
    for (int i = 0; i < kLanes / 2; ++i) {
      next[2 * i] = x[i];
      next[2 * i + 1] = x[i + kLanes / 2];
      zip(next[2 * i], next[2 * i + 1]);
    }
    HARKEN_UNROLL
    for (int i = 0; i < kLanes; ++i) x[i] = next[i];
  }
}

}  // namespace
}  // namespace harken::kernels::simd
