#pragma once

// Uses the vector operations of avx2/ or neon/, which must be included first.

namespace harken::kernels::simd {
namespace {

// 2^x for x <= 60, to a relative error of 2e-7, or of 1e-4 when rough. The floor on x keeps later
// products clear of subnormal numbers, which are slow.
template <bool kRough = false>
HARKEN_INLINE Floats power_of_two(Floats x) {
  // Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the low bits.
  const Floats rounder = splat(12582912.0F);
  x = larger(x, splat(-60));
  const Floats shifted = add(x, rounder);
  const Floats f = subtract(x, subtract(shifted, rounder));
  Floats p;
  if constexpr (kRough) {
    p = multiply_add(f, splat(0.0551716154F), splat(0.242611636F));
    p = multiply_add(f, p, splat(0.693261033F));
    p = multiply_add(f, p, splat(0.999928044F));
  } else {
    p = multiply_add(f, splat(0.0013276492F), splat(0.00967554913F));
    p = multiply_add(f, p, splat(0.0555071329F));
    p = multiply_add(f, p, splat(0.240221196F));
    p = multiply_add(f, p, splat(0.693146967F));
    p = multiply_add(f, p, splat(1.00000007F));
  }
  return add_to_exponent(p, shifted);
}

}  // namespace
}  // namespace harken::kernels::simd
