#include "kernels/simd/set.h"

#include "kernels/avx2/product.h"
#include "kernels/sets.h"
#include "kernels/simd/peaks.h"

namespace harken::kernels {
namespace {

// An upper bound: the 16-bit sums are never widened, as an exact product's must be.
double pair_peak(int rounds, float* sink) {
  const __m256i bytes = _mm256_castps_si256(simd::load(sink));
  simd::repeat_on_sums(
      rounds, [](int i) { return _mm256_set1_epi32(i); },
      [bytes](__m256i& sum) { sum = _mm256_add_epi16(sum, _mm256_maddubs_epi16(sum, bytes)); },
      [](__m256i sum) { return _mm256_cvtepi32_ps(sum); }, sink);
  return 64.0 * simd::kPeakSums * rounds;
}

}  // namespace

const Kernels& avx2_set() {
  static const Kernels kSet = [] {
    Kernels kernels = simd_set();
    kernels.grouped_int8.multiply_nibbles = simd::multiply_nibbles;
    // AVX2's 16-bit sums need activations quantised by blocks, even with rotated weights.
    kernels.rotated_int8 = kernels.grouped_int8;
    kernels.rotated_int8.prepare_row = simd::rotate_and_quantise_row;
    kernels.peaks.bytes = pair_peak;
    return kernels;
  }();
  return kSet;
}

}  // namespace harken::kernels
