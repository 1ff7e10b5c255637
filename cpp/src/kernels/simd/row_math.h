#pragma once

// LayerNorm, rotation and activations, which come before and after a product, for vectors of any
// width.

#include "kernels/formats/rotated_int8.h"
#include "kernels/simd/vector.h"

namespace harken::kernels::simd {
namespace {

// In floats. Rows follow one another, but the hardware prefetcher stops at the end of each page.
constexpr int kFetchedAhead = 1024;

// x * Phi(x) is max(x, 0) - |x| * Phi(-|x|), and the logarithm of that tail is smooth enough for a
// short polynomial. The absolute error is under 1e-6, or 1e-4 when rough.
template <bool kRough = false>
HARKEN_INLINE Floats gelu_of(Floats x) {
  Floats a = magnitude(x);
  Floats p;
  if constexpr (kRough) {
    p = multiply_add(a, splat(-0.02487394F), splat(-0.49885354F));
    p = multiply_add(a, p, splat(-1.12921965F));
    p = multiply_add(a, p, splat(-1.00353675F));
  } else {
    a = smaller(a, splat(6));
    p = multiply_add(a, splat(3.10119719e-05F), splat(-0.000749859126F));
    p = multiply_add(a, p, splat(0.00801218992F));
    p = multiply_add(a, p, splat(-0.0532957699F));
    p = multiply_add(a, p, splat(-0.458868828F));
    p = multiply_add(a, p, splat(-1.15116418F));
    p = multiply_add(a, p, splat(-0.999997951F));
  }
  return subtract_product(a, power_of_two<kRough>(p), larger(x, splat(0)));
}

// values * sigmoid(gates)
template <bool kRough = false>
HARKEN_INLINE Floats gated(Floats values, Floats gates) {
  const Floats odds = power_of_two<kRough>(smaller(multiply(gates, splat(-kLog2E)), splat(60)));
  return divide(values, add(splat(1), odds));
}

template <bool kRough = false>
HARKEN_INLINE Floats activated(Floats x, Activation activation) {
  if (activation == Activation::none) return x;
  if (activation == Activation::gelu) return gelu_of<kRough>(x);
  return activation == Activation::silu ? gated<kRough>(x, x) : larger(x, splat(0));
}

// `job` should be a local copy, so that the compiler knows that the stores do not alias its fields.
template <bool kRough = false>
HARKEN_INLINE void store_outputs(const TileProduct& job, int row, int column, Floats product) {
  const ptrdiff_t index = static_cast<ptrdiff_t>(row) * job.output_stride + column;
  if (job.bias) product = add(product, load(job.bias + column));
  product = activated<kRough>(product, job.activation);
  store(job.output + index, job.residual ? add(product, load(job.residual + index)) : product);
}

// The output may be the input.
HARKEN_INLINE void normalise(const float* input, const float* gain, const float* bias, int size,
                             float* output) {
  constexpr int kChains = kBlockDepth / kLanes;
  const auto mean_of = [size](Floats(&parts)[kChains]) {
    HARKEN_UNROLL
    for (int distance = 1; distance < kChains; distance *= 2) {
      HARKEN_UNROLL
      for (int j = 0; j < kChains; j += 2 * distance) parts[j] = add(parts[j], parts[j + distance]);
    }
    return splat(sum_lanes(parts[0]) / static_cast<float>(size));
  };
  Floats sums[kChains] = {};
  for (int i = 0; i < size; i += kBlockDepth) {
    prefetch(input + i + kFetchedAhead);
    prefetch(input + i + kFetchedAhead + kBlockDepth / 2);
    HARKEN_UNROLL
    for (int j = 0; j < kChains; ++j) sums[j] = add(sums[j], load(input + i + kLanes * j));
  }
  const Floats mean = mean_of(sums);
  Floats squares[kChains] = {};
  for (int i = 0; i < size; i += kBlockDepth) {
    HARKEN_UNROLL
    for (int j = 0; j < kChains; ++j) {
      const Floats centred = subtract(load(input + i + kLanes * j), mean);
      squares[j] = multiply_add(centred, centred, squares[j]);
    }
  }
  const Floats scale = divide(splat(1), square_root(add(mean_of(squares), splat(1e-5F))));
  for (int i = 0; i < size; i += kLanes) {
    const Floats normal = multiply(subtract(load(input + i), mean), scale);
    store(output + i, multiply_add(normal, load(gain + i), load(bias + i)));
  }
}

struct RotationSigns {
  alignas(kLine) float values[kRotationSize];

  constexpr RotationSigns() : values() {
    for (int i = 0; i < kRotationSize; ++i) values[i] = is_flipped(i) ? -1 : 1;
  }
};

// Turns (a, b) into (a + b, a - b), for all vectors that lie 1, 2, ... kCount / 2 apart.
template <int kCount>
HARKEN_INLINE void hadamard_across(Floats (&x)[kCount]) {
  HARKEN_UNROLL
  for (int distance = 1; distance < kCount; distance *= 2) {
    HARKEN_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if ((i & distance) != 0) continue;
      const Floats other = x[i + distance];
      x[i + distance] = subtract(x[i], other);
      x[i] = add(x[i], other);
    }
  }
}

// The rotation of formats/rotated_int8.h. Returns the largest magnitude in each lane.
HARKEN_INLINE Floats rotate(const float* input, int depth, float* output) {
  static constexpr RotationSigns kSigns;
  // Eight vectors at a time fit the registers. Narrow ones then need a last round through memory.
  constexpr int kHalves = kRotationSize / (8 * kLanes);
  Floats peaks[2] = {splat(1e-20F), splat(1e-20F)};
  for (int first = 0; first < depth; first += kRotationSize) {
    HARKEN_UNROLL
    for (int half = 0; half < kHalves; ++half) {
      Floats x[8];
      HARKEN_UNROLL
      for (int i = 0; i < 8; ++i) {
        const int index = (8 * half + i) * kLanes;
        prefetch(input + first + index + kFetchedAhead);
        x[i] = hadamard_lanes(multiply(load(input + first + index), load(kSigns.values + index)));
      }
      hadamard_across(x);
      HARKEN_UNROLL
      for (int i = 0; i < 8; ++i) {
        float* place = output + first + i * kLanes;
        if (half == 1) {
          const Floats earlier = load(place);
          const Floats difference = subtract(earlier, x[i]);
          store(place + 8 * kLanes, difference);
          peaks[1] = larger(peaks[1], magnitude(difference));
          x[i] = add(earlier, x[i]);
        }
        store(place, x[i]);
        if (half == kHalves - 1) peaks[i % 2] = larger(peaks[i % 2], magnitude(x[i]));
      }
    }
  }
  return larger(peaks[0], peaks[1]);
}

}  // namespace
}  // namespace harken::kernels::simd
