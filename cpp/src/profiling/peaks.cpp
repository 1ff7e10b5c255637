#include "profiling/peaks.h"

#include <algorithm>
#include <array>
#include <future>
#include <vector>

#include "base/profiler.h"
#include "kernels/kernels.h"
#include "kernels/scratch.h"

namespace harken {
namespace {

// The best of a few tries, since other work can only slow it.
template <class Loop>
double per_second(int threads, Loop loop) {
  constexpr int kTries = 4;
  double best = 0;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const Clock::time_point start = Clock::now();
    std::vector<std::future<double>> running;
    running.reserve(threads);
    for (int thread = 0; thread < threads; ++thread) {
      running.push_back(std::async(std::launch::async, [&loop, thread] {
        std::array<float, kernels::PeakLoops::kSinkSize> sink{};
        return loop(thread, sink.data());
      }));
    }
    double amount = 0;
    for (std::future<double>& each : running) amount += each.get();
    best = std::max(best, amount / seconds_between(start, Clock::now()));
  }
  return best;
}

}  // namespace

Peaks measure_peaks(int threads) {
  constexpr int kRounds = 5'000'000;
  constexpr size_t kMemoryValues = size_t{128} << 20;  // beyond any cache
  constexpr size_t kCacheValues = size_t{2} << 20;     // as much as a small graph's weights
  constexpr int kCacheRounds = 200;
  const kernels::PeakLoops& loops = kernels::supported().back()->peaks;
  kernels::Scratch scratch;
  const float* values = scratch.reserve<float>(kMemoryValues);
  const size_t share = kMemoryValues / threads / 1024 * 1024;
  return {
      per_second(threads, [&](int, float* sink) { return loops.floats(kRounds, sink); }),
      per_second(threads, [&](int, float* sink) { return loops.bytes(kRounds, sink); }),
      per_second(threads,
                 [&](int thread, float* sink) {
                   return loops.read(values + thread * share, share, sink);
                 }),
      per_second(threads,
                 [&](int thread, float* sink) {
                   double bytes = 0;
                   for (int round = 0; round < kCacheRounds; ++round)
                     bytes += loops.read(values + thread * share,
                                         kCacheValues / threads / 1024 * 1024, sink);
                   return bytes;
                 }),
  };
}

}  // namespace harken
