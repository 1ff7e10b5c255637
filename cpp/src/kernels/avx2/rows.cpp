#include "kernels/avx2/vector.h"

namespace harken::kernels::x86 {
namespace {

// x * Phi(x) is max(x, 0) - |x| * Phi(-|x|), and the logarithm of that tail is smooth enough for a
// short polynomial. The absolute error is under 1e-6.
HARKEN_INLINE __m256 gelu_of(__m256 x) {
  const __m256 a = _mm256_min_ps(magnitude(x), splat(6));
  __m256 p = _mm256_fmadd_ps(a, splat(3.10119719e-05F), splat(-0.000749859126F));
  p = _mm256_fmadd_ps(a, p, splat(0.00801218992F));
  p = _mm256_fmadd_ps(a, p, splat(-0.0532957699F));
  p = _mm256_fmadd_ps(a, p, splat(-0.458868828F));
  p = _mm256_fmadd_ps(a, p, splat(-1.15116418F));
  p = _mm256_fmadd_ps(a, p, splat(-0.999997951F));
  return _mm256_fnmadd_ps(a, power_of_two(p), _mm256_max_ps(x, _mm256_setzero_ps()));
}

// The finest step that keeps a block within its bounds, with room for rounding each value by 0.5.
HARKEN_INLINE float finest_step(const float* block) {
  __m256 peak = _mm256_setzero_ps();
  __m256 squares = _mm256_setzero_ps();
  HARKEN_UNROLL
  for (int i = 0; i < kBlockDepth; i += 8) {
    const __m256 x = load(block + i);
    const __m256 pairs = _mm256_add_ps(x, _mm256_permute_ps(x, 0xB1));
    peak = _mm256_max_ps(peak, _mm256_max_ps(magnitude(x), magnitude(pairs)));
    squares = _mm256_fmadd_ps(x, x, squares);
  }
  squares = _mm256_add_ps(squares, _mm256_permute_ps(squares, 0xB1));
  squares = _mm256_add_ps(squares, _mm256_permute2f128_ps(squares, squares, 1));
  return max_lanes(
      _mm256_max_ps(_mm256_mul_ps(peak, splat(1.0F / (kActivationPairSum - 1))),
                    _mm256_mul_ps(_mm256_sqrt_ps(squares), splat(1.0F / (kActivationNorm - 2)))));
}

// The last `count` < 8 values of a row, with the other lanes as low as can be.
HARKEN_INLINE __m256 load_rest(const float* values, int count) {
  float rest[8];
  for (int i = 0; i < 8; ++i) rest[i] = i < count ? values[i] : kLowest;
  return load(rest);
}

}  // namespace

void layer_norm(const float* input, const float* gain, const float* bias, int size, float* output) {
  __m256 sums[4] = {};
  for (int i = 0; i < size; i += 32) {
    HARKEN_UNROLL
    for (int j = 0; j < 4; ++j) sums[j] = _mm256_add_ps(sums[j], load(input + i + 8 * j));
  }
  const auto mean_of = [size](const __m256* parts) {
    return splat(sum_lanes(_mm256_add_ps(_mm256_add_ps(parts[0], parts[1]),
                                         _mm256_add_ps(parts[2], parts[3]))) /
                 static_cast<float>(size));
  };
  const __m256 mean = mean_of(sums);
  __m256 squares[4] = {};
  for (int i = 0; i < size; i += 32) {
    HARKEN_UNROLL
    for (int j = 0; j < 4; ++j) {
      const __m256 centred = _mm256_sub_ps(load(input + i + 8 * j), mean);
      squares[j] = _mm256_fmadd_ps(centred, centred, squares[j]);
    }
  }
  const __m256 scale =
      _mm256_div_ps(splat(1), _mm256_sqrt_ps(_mm256_add_ps(mean_of(squares), splat(1e-5F))));
  for (int i = 0; i < size; i += 8) {
    const __m256 normal = _mm256_mul_ps(_mm256_sub_ps(load(input + i), mean), scale);
    _mm256_storeu_ps(output + i, _mm256_fmadd_ps(normal, load(gain + i), load(bias + i)));
  }
}

float quantise_row(const float* input, int size, ActivationBlock* blocks) {
  const int count = size / kBlockDepth;
  float steps[kMaxDepth / kBlockDepth];
  float coarsest = 1e-20F;
  for (int b = 0; b < count; ++b) {
    steps[b] = finest_step(input + b * kBlockDepth);
    coarsest = steps[b] > coarsest ? steps[b] : coarsest;
  }
  const float unit = coarsest / kMaxMultiplier;
  for (int b = 0; b < count; ++b) {
    ActivationBlock& block = blocks[b * kTileRows];
    __m128 multiplier = _mm_ceil_ps(_mm_set_ss(steps[b] / unit));
    multiplier = _mm_min_ss(_mm_max_ss(multiplier, _mm_set_ss(1)), _mm_set_ss(kMaxMultiplier));
    const __m256i bytes =
        to_bytes(input + b * kBlockDepth, splat(1 / (_mm_cvtss_f32(multiplier) * unit)));
    store_bytes(block.values, bytes);

    const __m256i pairs = _mm256_maddubs_epi16(_mm256_set1_epi8(-128), bytes);
    __m128i lanes =
        _mm_add_epi16(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1));
    lanes = _mm_add_epi16(lanes, _mm_shuffle_epi32(lanes, 0x4E));
    lanes = _mm_add_epi16(lanes, _mm_shuffle_epi32(lanes, 0xB1));
    const int32_t offsets = _mm_cvtsi128_si32(_mm_sub_epi16(_mm_setzero_si128(), lanes));
    std::memcpy(block.offsets, &offsets, sizeof offsets);
    block.multipliers[0] = block.multipliers[1] = static_cast<int16_t>(_mm_cvtss_si32(multiplier));
  }
  return unit;
}

void finish_row(float* row, int size, const float* bias, bool gelu, const float* residual) {
  for (int i = 0; i < size; i += 8) {
    __m256 value = load(row + i);
    if (bias) value = _mm256_add_ps(value, load(bias + i));
    if (gelu) value = gelu_of(value);
    if (residual) value = _mm256_add_ps(value, load(residual + i));
    _mm256_storeu_ps(row + i, value);
  }
}

float maximum(const float* values, int size) {
  const __m256 lowest = _mm256_castsi256_ps(_mm256_set1_epi32(-0x800000));  // minus infinity
  __m256 peaks[2] = {lowest, lowest};
  int i = 0;
  for (; i + 16 <= size; i += 16) {
    peaks[0] = _mm256_max_ps(load(values + i), peaks[0]);
    peaks[1] = _mm256_max_ps(load(values + i + 8), peaks[1]);
  }
  float peak = max_lanes(_mm256_max_ps(peaks[0], peaks[1]));
  for (; i < size; ++i) peak = values[i] > peak ? values[i] : peak;
  return peak;
}

float sum_exp(const float* values, int size, float shift) {
  const auto exp_of = [shift](__m256 x) {
    return power_of_two(_mm256_mul_ps(_mm256_sub_ps(x, splat(shift)), splat(kLog2E)));
  };
  __m256 sum = _mm256_setzero_ps();
  int i = 0;
  for (; i + 8 <= size; i += 8) sum = _mm256_add_ps(sum, exp_of(load(values + i)));
  return sum_lanes(_mm256_add_ps(sum, exp_of(load_rest(values + i, size - i))));
}

}  // namespace harken::kernels::x86
