#include "kernels/formats/grouped_int8.h"
#include "kernels/simd/row_math.h"
#include "kernels/simd/set.h"

namespace harken::kernels::simd {
namespace {

// The finest step that keeps a block within its bounds, with room for rounding each value by 0.5.
HARKEN_INLINE float finest_step(const float* block) {
  Floats peak = splat(0);
  Floats squares = splat(0);
  HARKEN_UNROLL
  for (int i = 0; i < kBlockDepth; i += 8) {
    const Floats x = load(block + i);
    const Floats pairs = add(x, swap_neighbours(x));
    peak = larger(peak, larger(magnitude(x), magnitude(pairs)));
    squares = multiply_add(x, x, squares);
  }
  squares = add(squares, swap_neighbours(squares));
  squares = add(squares, swap_halves(squares));
  return max_lanes(
      larger(multiply(peak, splat(1.0F / (kActivationPairSum - 1))),
             multiply(square_root(squares), splat(1.0F / (kActivationNorm - kRoundingNorm)))));
}

// The last `count` < 8 values of a row, with the other lanes as low as can be.
HARKEN_INLINE Floats load_rest(const float* values, int count) {
  float rest[8];
  for (int i = 0; i < 8; ++i) rest[i] = i < count ? values[i] : kLowest;
  return load(rest);
}

}  // namespace

void layer_norm(const float* input, const float* gain, const float* bias, int size, float* output) {
  normalise(input, gain, bias, size, output);
}

void quantise_row(const float* input, int depth, int row, std::byte* bytes_of_tile) {
  auto* tile = reinterpret_cast<GroupedTile*>(bytes_of_tile);
  const int count = depth / kBlockDepth;
  float steps[kMaxDepth / kBlockDepth];
  float coarsest = 1e-20F;
  for (int b = 0; b < count; ++b) {
    steps[b] = finest_step(input + b * kBlockDepth);
    coarsest = steps[b] > coarsest ? steps[b] : coarsest;
  }
  const float unit = coarsest / kMaxMultiplier;
  for (int b = 0; b < count; ++b) {
    ActivationBlock& block = tile->blocks[b][row];
    const float multiplier = round_up_within(steps[b] / unit, 1, kMaxMultiplier);
    const Bytes bytes = to_bytes(input + b * kBlockDepth, splat(1 / (multiplier * unit)));
    store_bytes(block.values, bytes);
    const int32_t offsets = block_offsets(bytes);
    std::memcpy(block.offsets, &offsets, sizeof offsets);
    block.multipliers[0] = block.multipliers[1] = static_cast<int16_t>(multiplier);
  }
  tile->row_scales[row] = unit;
}

void rotate_and_quantise_row(const float* input, int depth, int row, std::byte* tile) {
  alignas(kLine) float rotated[kMaxDepth];
  rotate(input, depth, rotated);
  quantise_row(rotated, depth, row, tile);
}

void finish_row(float* row, int size, const float* bias, Activation activation,
                const float* residual) {
  for (int i = 0; i < size; i += 8) {
    Floats value = load(row + i);
    if (bias) value = add(value, load(bias + i));
    value = activated(value, activation);
    if (residual) value = add(value, load(residual + i));
    store(row + i, value);
  }
}

float maximum(const float* values, int size) {
  const Floats lowest = splat_bits(-0x800000);  // minus infinity
  Floats peaks[2] = {lowest, lowest};
  int i = 0;
  for (; i + 16 <= size; i += 16) {
    peaks[0] = larger(load(values + i), peaks[0]);
    peaks[1] = larger(load(values + i + 8), peaks[1]);
  }
  float peak = max_lanes(larger(peaks[0], peaks[1]));
  for (; i < size; ++i) peak = values[i] > peak ? values[i] : peak;
  return peak;
}

float sum_exp(const float* values, int size, float shift) {
  const auto exp_of = [shift](Floats x) {
    return power_of_two(multiply(subtract(x, splat(shift)), splat(kLog2E)));
  };
  Floats sum = splat(0);
  int i = 0;
  for (; i + 8 <= size; i += 8) sum = add(sum, exp_of(load(values + i)));
  return sum_lanes(add(sum, exp_of(load_rest(values + i, size - i))));
}

}  // namespace harken::kernels::simd
