#pragma once

// ConformerKernels, for vectors of any width.

#include "kernels/formats/grouped_int8.h"
#include "kernels/simd/row_math.h"

namespace harken::kernels::simd {
namespace {

constexpr int kBlockVectors = kBlockDepth / kLanes;

void gate(const float* values, const float* gates, int size, float* output) {
  for (int i = 0; i < size; i += kLanes) {
    prefetch(values + i + 2 * size);
    prefetch(gates + i + 2 * size);
    prefetch_to_write(output + i + size);
    store(output + i, gated(load(values + i), load(gates + i)));
  }
}

void softmax(float* scores, int size) {
  Floats peaks[2] = {splat(kLowest), splat(kLowest)};
  for (int i = 0; i < size; i += 2 * kLanes) {
    peaks[0] = larger(load(scores + i), peaks[0]);
    peaks[1] = larger(load(scores + i + kLanes), peaks[1]);
  }
  const Floats peak = splat(max_lanes(larger(peaks[0], peaks[1])));
  Floats sum = splat(0);
  for (int i = 0; i < size; i += kLanes) {
    const Floats weights = power_of_two(multiply(subtract(load(scores + i), peak), splat(kLog2E)));
    store(scores + i, weights);
    sum = add(sum, weights);
  }
  const Floats scale = splat(1 / sum_lanes(sum));
  for (int i = 0; i < size; i += kLanes) store(scores + i, multiply(load(scores + i), scale));
}

void add_taps(const Tap* taps, int count, const float* bias, int size, Activation activation,
              float* output) {
  for (int first = 0; first < size; first += kBlockDepth) {
    Floats sums[kBlockVectors];
    HARKEN_UNROLL
    for (int v = 0; v < kBlockVectors; ++v) sums[v] = load(bias + first + v * kLanes);
    for (const Tap* tap = taps; tap < taps + count; ++tap) {
      HARKEN_UNROLL
      for (int v = 0; v < kBlockVectors; ++v) {
        const int i = first + v * kLanes;
        sums[v] = multiply_add(load(tap->values + i), load(tap->weights + i), sums[v]);
      }
    }
    HARKEN_UNROLL
    for (int v = 0; v < kBlockVectors; ++v) {
      prefetch_to_write(output + first + v * kLanes + kFetchedAhead);
      store(output + first + v * kLanes, activated(sums[v], activation));
    }
  }
}

void expand_patches(const float* patches, int count, const Filters& filters, int channels,
                    float* output) {
  for (int first = 0; first < channels; first += kLanes) {
    Floats weights[kPatchTaps];
    HARKEN_UNROLL
    for (int tap = 0; tap < kPatchTaps; ++tap) {
      weights[tap] = load(filters.weights + tap * channels + first);
    }
    const Floats bias = load(filters.bias + first);
    for (ptrdiff_t patch = 0; patch < count; ++patch) {
      Floats sum = bias;
      HARKEN_UNROLL
      for (int tap = 0; tap < kPatchTaps; ++tap) {
        sum = multiply_add(splat(patches[patch * kPatchTaps + tap]), weights[tap], sum);
      }
      store(output + patch * channels + first, larger(sum, splat(0)));
    }
  }
}

void average_rows(const float* rows, int stride, int count, int size, float* mean) {
  constexpr int kRowsAhead = 8;  // they lie too far apart for the hardware prefetcher
  const Floats share = splat(1 / static_cast<float>(count));
  for (int i = 0; i < size; i += kLanes) store(mean + i, splat(0));
  for (int row = 0; row < count; ++row, rows += stride) {
    for (int i = 0; i < size; i += kLanes) {
      prefetch(rows + kRowsAhead * stride + i);
      store(mean + i, multiply_add(load(rows + i), share, load(mean + i)));
    }
  }
}

void transpose_panel(const float* rows, int stride, int count, const float* offset, int depth,
                     float* panel) {
  for (int column = 0; column < kPanelColumns; column += kLanes) {
    for (int k = 0; k < depth; k += kLanes) {
      Floats square[kLanes];
      HARKEN_UNROLL
      for (int i = 0; i < kLanes; ++i) {
        const ptrdiff_t row = column + i < count ? column + i : count - 1;
        square[i] = subtract(load(rows + row * stride + k), load(offset + k));
      }
      transpose(square);
      HARKEN_UNROLL
      for (int i = 0; i < kLanes; ++i) store(panel + (k + i) * kPanelColumns + column, square[i]);
    }
  }
}

// Three or four of the rotation's seven rounds, for the kCount lines that lie kApart apart.
template <int kCount, int kApart>
HARKEN_INLINE void rotate_lines(float* lines, const float* signs) {
  Floats x[kCount];
  HARKEN_UNROLL
  for (int i = 0; i < kCount; ++i) {
    x[i] = load(lines + i * kApart * kPanelColumns);
    if constexpr (kApart == 1) x[i] = multiply(x[i], splat(signs[i]));
  }
  hadamard_across(x);
  HARKEN_UNROLL
  for (int i = 0; i < kCount; ++i) store(lines + i * kApart * kPanelColumns, x[i]);
}

// For each column, the finest step that keeps its rounded weights within the format's bounds.
HARKEN_INLINE Floats finest_steps(const float* lines, int depth) {
  Floats peaks[2] = {splat(1e-18F), splat(1e-18F)};
  Floats most_squares = splat(0);
  for (int first = 0; first < depth; first += kBlockDepth) {
    Floats squares[2] = {splat(0), splat(0)};
    for (int k = first; k < first + kBlockDepth; k += 4) {
      HARKEN_UNROLL
      for (int i = 0; i < 4; ++i) {
        const Floats x = load(lines + (k + i) * kPanelColumns);
        peaks[i % 2] = larger(peaks[i % 2], magnitude(x));
        squares[i / 2] = multiply_add(x, x, squares[i / 2]);
      }
    }
    most_squares = larger(most_squares, larger(squares[0], squares[1]));
  }
  return larger(multiply(larger(peaks[0], peaks[1]), splat(1.0F / 127)),
                multiply(square_root(most_squares), splat(1.0F / (kWeightNorm - kRoundingNorm))));
}

void quantise_panel(float* panel, int depth, std::byte* weights, float* scales) {
  static constexpr RotationSigns kSigns;
  for (int column = 0; column < kPanelColumns; column += kLanes) {
    float* lines = panel + column;
    for (int first = 0; first < depth; first += kRotationSize) {
      float* block = lines + first * kPanelColumns;
      for (int k = 0; k < kRotationSize; k += 8) {
        rotate_lines<8, 1>(block + k * kPanelColumns, kSigns.values + k);
      }
      for (int k = 0; k < 8; ++k) rotate_lines<16, 8>(block + k * kPanelColumns, nullptr);
    }
    const Floats steps = finest_steps(lines, depth);
    const Floats inverse = divide(splat(1), steps);
    for (int k = 0; k < depth; k += 4) {
      Floats four[4];
      HARKEN_UNROLL
      for (int i = 0; i < 4; ++i) {
        four[i] = multiply_add(load(lines + (k + i) * kPanelColumns), inverse, splat(128));
      }
      store_bytes(weights + k * kPanelColumns + 4 * column, to_fours(four));
    }
    store(scales + column, multiply(steps, splat(1.0F / kRotationSize)));
  }
}

constexpr ConformerKernels kConformerKernels{
    gate, softmax, add_taps, expand_patches, average_rows, transpose_panel, quantise_panel};

}  // namespace
}  // namespace harken::kernels::simd
