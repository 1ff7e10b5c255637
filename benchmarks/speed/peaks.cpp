// Prints this CPU's peak arithmetic and memory throughput on a given number of threads, as JSON.
// roofline.py builds it for the CPU at hand, so each loop has the widest x86 instructions
// available.

#include <immintrin.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

namespace {

#ifdef __AVX512BW__
constexpr int kVectorBytes = 64;
#else
constexpr int kVectorBytes = 32;
#endif
using Vector = int32_t __attribute__((vector_size(kVectorBytes)));

constexpr int kSums = 12;  // enough to hide an instruction's latency
constexpr long kRounds = 10'000'000;
constexpr size_t kStreams = 4;
constexpr size_t kStreamBytes = size_t{64} << 20;  // together far beyond any cache

template <class Work>
double per_second(int threads, double amount, Work work) {
  const auto start = std::chrono::steady_clock::now();
  {
    std::vector<std::jthread> running;
    running.reserve(threads);
    for (int thread = 0; thread < threads; ++thread) running.emplace_back(work, thread);
  }
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  return threads * amount / seconds.count();
}

// `step` multiplies values of `value_bytes` and adds them to a sum, with nothing else to do.
template <class Step>
double operations(int threads, int value_bytes, Step step) {
  return per_second(threads, 2.0 * kVectorBytes / value_bytes * kSums * kRounds, [step](int) {
    Vector sums[kSums] = {};
    for (long round = 0; round < kRounds; ++round) {
#pragma GCC unroll 12
      for (Vector& sum : sums) step(sum, Vector{});
    }
  });
}

double fp32_operations(int threads) {
  return operations(threads, 4, [](Vector& sum, Vector x) {
    asm volatile("vfmadd231ps %1, %1, %0" : "+x"(sum) : "x"(x));
  });
}

#if defined(__AMX_INT8__)
double int8_operations(int threads) {
  constexpr long kTileRounds = kRounds / 4;
  struct alignas(64) {
    std::array<uint8_t, 16> palette{1};
    std::array<uint16_t, 16> row_bytes{64, 64, 64, 64, 64, 64};
    std::array<uint8_t, 16> rows{16, 16, 16, 16, 16, 16};
  } static constexpr kShapes;
  syscall(SYS_arch_prctl, 0x1023, 18);  // asks Linux for the tile registers
  return per_second(threads, 4 * 2.0 * 16 * 16 * 64 * kTileRounds, [](int) {
    _tile_loadconfig(&kShapes);
    for (long round = 0; round < kTileRounds; ++round) {
      _tile_dpbsud(0, 4, 5);
      _tile_dpbsud(1, 4, 5);
      _tile_dpbsud(2, 4, 5);
      _tile_dpbsud(3, 4, 5);
    }
  });
}
#else
double int8_operations(int threads) {
  return operations(threads, 1, [](Vector& sum, Vector x) {
#if defined(__AVX512VNNI__)
    asm volatile("vpdpbusd %1, %1, %0" : "+x"(sum) : "x"(x));
#elif defined(__AVXVNNI__)
    asm volatile("%{vex%} vpdpbusd %1, %1, %0" : "+x"(sum) : "x"(x));
#else
    // An upper bound: the 16-bit sums are never widened, as an exact product's must be.
    Vector product;
    asm volatile("vpmaddubsw %2, %2, %1; vpaddw %1, %0, %0" : "+x"(sum), "=&x"(product) : "x"(x));
#endif
  });
}
#endif

void read_memory(const std::vector<Vector>& memory) {
  constexpr size_t kVectors = kStreamBytes / kVectorBytes;
  Vector sum{};
  for (size_t i = 0; i < kVectors; ++i) {
    for (size_t stream = 0; stream < kStreams; ++stream) sum |= memory[stream * kVectors + i];
  }
  asm volatile("" : : "x"(sum));
}

}  // namespace

int main(int count, char** arguments) {
  const int threads = count > 1 ? std::stoi(arguments[1]) : 1;
  const std::vector memory(threads, std::vector<Vector>(kStreams * kStreamBytes / kVectorBytes));
  std::printf(R"({"fp32": %g, "int8": %g, "memory": %g})", fp32_operations(threads),
              int8_operations(threads),
              per_second(threads, kStreams * kStreamBytes,
                         [&memory](int thread) { read_memory(memory[thread]); }));
}
