#define HARKEN_DOT_VECTOR "kernels/neon/dot_vector.h"

#include "kernels/dot/product.h"
#include "kernels/sets.h"
#include "kernels/simd/peaks.h"

namespace harken::kernels {
namespace {

using simd::kDotRows;
using simd::kLine;
using Tile = simd::ByteTile<kDotRows>;

// USMMLA multiplies eight of depth for two columns and two rows. Its four sums are those of the
// first column for both rows, then of the second.
void multiply_panel(const TileProduct& job, int panel) {
  constexpr int kRowPairs = kDotRows / 2;
  const auto* tile = reinterpret_cast<const Tile*>(job.activations);
  const int depth = job.depth;
  const auto* weights = reinterpret_cast<const uint32_t*>(job.weights) + panel * depth * 4;
  const std::byte* upcoming = job.upcoming ? job.upcoming : job.weights;
  upcoming += panel * depth * kPanelColumns / kPrefetchShares;

  int32x4_t sums[kRowPairs][kPanelColumns / 2];
  HARKEN_UNROLL
  for (int pair = 0; pair < kRowPairs; ++pair) {
    const int32x2_t starts = vld1_s32(tile->starts + 2 * pair);
    HARKEN_UNROLL
    for (int32x4_t& sum : sums[pair]) sum = vcombine_s32(starts, starts);
  }
  for (int k = 0; k < depth; k += 8, weights += 2 * kPanelColumns) {
    simd::prefetch(upcoming + 2 * k);
    const int8_t* values = &tile->lines[k / kLine][0][k % kLine];
    int8x16_t rows[kRowPairs];
    HARKEN_UNROLL
    for (int pair = 0; pair < kRowPairs; ++pair, values += 2 * kLine) {
      rows[pair] = vcombine_s8(vld1_s8(values), vld1_s8(values + kLine));
    }
    HARKEN_UNROLL
    for (int c = 0; c < kPanelColumns / 2; ++c) {
      const uint32x4_t near = vld1q_u32(weights + c / 2 * 4);
      const uint32x4_t far = vld1q_u32(weights + c / 2 * 4 + kPanelColumns);
      const uint8x16_t columns =
          vreinterpretq_u8_u32(c % 2 == 0 ? vzip1q_u32(near, far) : vzip2q_u32(near, far));
      HARKEN_UNROLL
      for (int pair = 0; pair < kRowPairs; ++pair) {
        sums[pair][c] = vusmmlaq_s32(sums[pair][c], columns, rows[pair]);
      }
    }
  }

  float totals[kDotRows][kPanelColumns];
  HARKEN_UNROLL
  for (int pair = 0; pair < kRowPairs; ++pair) {
    HARKEN_UNROLL
    for (int c = 0; c < kPanelColumns / 2; c += 2) {
      const int32x4_t first = sums[pair][c];
      const int32x4_t second = sums[pair][c + 1];
      vst1q_f32(totals[2 * pair] + 2 * c, vcvtq_f32_s32(vuzp1q_s32(first, second)));
      vst1q_f32(totals[2 * pair + 1] + 2 * c, vcvtq_f32_s32(vuzp2q_s32(first, second)));
    }
  }
  simd::store_sums(job, tile->scales, totals[0], panel * kPanelColumns, kPanelColumns);
}

void multiply(const TileProduct& job) {
  if (job.rows < kDotRows) return simd::multiply_by_dots<Tile>(job);
  for (int panel = 0; panel < job.panels; ++panel) multiply_panel(job, panel);
}

double matrix_peak(int rounds, float* sink) {
  const uint8x16_t columns = vreinterpretq_u8_f32(vld1q_f32(sink));
  const int8x16_t rows = vreinterpretq_s8_u8(columns);
  const auto step = [columns, rows](simd::Ints& sum) {
    sum = {vusmmlaq_s32(sum.low, columns, rows), vusmmlaq_s32(sum.high, columns, rows)};
  };
  simd::repeat_on_sums(
      rounds, [](int i) { return simd::Ints{vdupq_n_s32(i), vdupq_n_s32(~i)}; }, step,
      [](simd::Ints sum) { return simd::to_floats(sum); }, sink);
  return 128.0 * simd::kPeakSums * rounds;
}

}  // namespace

const Kernels& i8mm_set() {
  static const Kernels kSet = [] {
    Kernels kernels = neon_set();
    kernels.name = "i8mm";
    kernels.rotated_int8.multiply = multiply;
    kernels.peaks.bytes = matrix_peak;
    return kernels;
  }();
  return kSet;
}

}  // namespace harken::kernels
