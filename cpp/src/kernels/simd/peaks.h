#pragma once

#include "kernels/kernels.h"
#include "kernels/simd/vector.h"

namespace harken::kernels::simd {
namespace {

constexpr int kPeakSums = 12;  // enough to hide an instruction's latency

// It runs `step` on sums that stay in registers, and that `start` makes different from each other.
template <class Start, class Step, class Read>
HARKEN_INLINE void repeat_on_sums(int rounds, Start start, Step step, Read read, float* sink) {
  decltype(start(0)) sums[kPeakSums];
  HARKEN_UNROLL
  for (int i = 0; i < kPeakSums; ++i) sums[i] = start(i);
  for (int round = 0; round < rounds; ++round) {
    HARKEN_UNROLL
    for (auto& sum : sums) step(sum);
  }
  Floats most = load(sink);
  HARKEN_UNROLL
  for (const auto& sum : sums) most = larger(most, read(sum));
  store(sink, most);
}

[[maybe_unused]] double float_peak(int rounds, float* sink) {
  const Floats factor = load(sink);
  repeat_on_sums(
      rounds, [factor](int i) { return multiply(factor, splat(static_cast<float>(i))); },
      [factor](Floats& sum) { sum = multiply_add(factor, factor, sum); },
      [](Floats sum) { return sum; }, sink);
  return 2.0 * kLanes * kPeakSums * rounds;
}

[[maybe_unused]] double read_peak(const float* values, size_t count, float* sink) {
  constexpr int kStreams = 4;
  constexpr int kVectors = 2;  // of each stream at once
  const size_t length = count / kStreams;
  Floats most[kStreams * kVectors];
  HARKEN_UNROLL
  for (Floats& each : most) each = load(sink);
  for (size_t at = 0; at < length; at += kVectors * kLanes) {
    HARKEN_UNROLL
    for (int i = 0; i < kStreams * kVectors; ++i) {
      most[i] = larger(most[i], load(values + i / kVectors * length + at + i % kVectors * kLanes));
    }
  }
  HARKEN_UNROLL
  for (const Floats& each : most) store(sink, larger(load(sink), each));
  return static_cast<double>(count * sizeof(float));
}

}  // namespace
}  // namespace harken::kernels::simd
