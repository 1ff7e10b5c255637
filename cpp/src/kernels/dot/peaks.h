#pragma once

#include "kernels/dot/vector.h"
#include "kernels/simd/peaks.h"

namespace harken::kernels::simd {
namespace {

double dot_peak(int rounds, float* sink) {
  const Bytes bytes = load_bytes(sink);
  const Word word = load_word(sink);
  repeat_on_sums(
      rounds, [](int i) { return splat_int(i); },
      [bytes, word](Ints& sum) { add_products(sum, bytes, word); },
      [](Ints sum) { return to_floats(sum); }, sink);
  return 8.0 * kLanes * kPeakSums * rounds;
}

}  // namespace
}  // namespace harken::kernels::simd
