#pragma once

// The kernels in this folder are compiled once for each instruction set that has a dot product of
// bytes. Its source file first defines HARKEN_DOT_VECTOR as the header that supplies, beyond what
// simd/vector.h lists, Ints (kLanes of 32 bits), Word (four bytes) and:
//   kRegisters                       how many Ints fit the registers
//   kByteOffset                      128 if add_products takes its Bytes as unsigned, else 0
//   from_unsigned(bytes)             takes 128 - kByteOffset from each
//   add_products(sums, bytes, word)  adds to each lane its four bytes times the word's signed ones
//   add_fours(sums, bytes)           adds to each lane its four signed bytes
//   to_fours(x)                      rounds four Floats of 0 to 255; a lane gets a byte from each
//   zip(a, b)                        interleaves their lanes, the first half into a

#include "kernels/simd/vector.h"
#include HARKEN_DOT_VECTOR

namespace harken::kernels::simd {
namespace {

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
