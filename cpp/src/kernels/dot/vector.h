#pragma once

// The kernels in this folder are compiled once for each instruction set that has a dot product of
// bytes. Its source file first defines HARKEN_DOT_VECTOR as the header that supplies, beyond what
// simd/vector.h lists, Ints (kLanes of 32 bits), Word (four bytes) and:
//   kRegisters                       how many Ints fit the registers
//   kByteOffset                      128 if add_products takes its Bytes as unsigned, else 0
//   from_unsigned(bytes)             takes 128 - kByteOffset from each
//   add_products(sums, bytes, word)  adds to each lane its four bytes times the word's signed ones
//   add_fours(sums, bytes)           adds to each lane its four signed bytes

#include "kernels/simd/vector.h"
#include HARKEN_DOT_VECTOR
