#pragma once

// For the files compiled with a wider instruction set than the rest. They call no inline function
// of the standard library: the linker could pick their copy of it for CPUs without that set. For
// the same reason, their own headers define everything in unnamed namespaces.

#include <cstring>

#include "kernels/kernels.h"

#ifdef __GNUC__
#define HARKEN_INLINE inline __attribute__((always_inline))
#define HARKEN_NOINLINE __attribute__((noinline))
#define HARKEN_UNROLL _Pragma("GCC unroll 16")
#define HARKEN_OPAQUE(pointer) asm volatile("" : "+r"(pointer))
#else
#define HARKEN_INLINE __forceinline
#define HARKEN_NOINLINE __declspec(noinline)
#define HARKEN_UNROLL
#define HARKEN_OPAQUE(pointer)
#endif

namespace harken::kernels::simd {
namespace {

constexpr int kLine = 64;
constexpr float kLog2E = 1.44269504F;
constexpr float kScoreScale = 0.125F * kLog2E;  // 0.125 is 1 / sqrt(kHeadSize)
constexpr float kLowest = -3e38F;

template <int N>
struct Rows {
  static constexpr int kCount = N;
};

// Calls `body` with a row count of 1 to 6 as a constant, so that its sums can live in registers.
template <class Body>
HARKEN_INLINE void with_rows(int rows, Body body) {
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

}  // namespace
}  // namespace harken::kernels::simd
