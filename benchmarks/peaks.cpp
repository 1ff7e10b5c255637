// Prints what this CPU can do at most on so many threads, as JSON. For AVX2; roofline.py builds it.

#include <immintrin.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

#define AVX2 __attribute__((target("avx2,fma")))

namespace {

constexpr int kSums = 12;  // enough to hide an instruction's latency
constexpr long kRounds = 10'000'000;
constexpr size_t kStreams = 4;
constexpr size_t kStreamBytes = size_t{64} << 20;  // together far beyond any cache

enum class Product { fp32, int16, int8, int8_widened };

// Multiplies and adds in registers, with nothing else to do.
template <Product kProduct>
AVX2 void multiply_add() {
  __m256i sums[kSums] = {};
  __m256i a = _mm256_setzero_si256();
  __m256i ones = _mm256_set1_epi16(1);
  for (long round = 0; round < kRounds; ++round) {
#pragma GCC unroll 12
    for (__m256i& sum : sums) {
      asm volatile("" : "+x"(a), "+x"(ones));
      if constexpr (kProduct == Product::fp32) {
        const __m256 x = _mm256_castsi256_ps(a);
        sum = _mm256_castps_si256(_mm256_fmadd_ps(x, x, _mm256_castsi256_ps(sum)));
      } else if constexpr (kProduct == Product::int16) {
        sum = _mm256_add_epi32(sum, _mm256_madd_epi16(a, a));
      } else if constexpr (kProduct == Product::int8) {
        sum = _mm256_add_epi16(sum, _mm256_maddubs_epi16(a, a));
      } else {
        sum = _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_maddubs_epi16(a, a), ones));
      }
      asm volatile("" : "+x"(sum));
    }
  }
}

AVX2 void read_memory(const std::vector<char>& memory) {
  __m256i sum = _mm256_setzero_si256();
  for (size_t offset = 0; offset < kStreamBytes; offset += sizeof sum) {
    for (size_t stream = 0; stream < kStreams; ++stream) {
      const char* data = &memory[stream * kStreamBytes + offset];
      sum = _mm256_or_si256(sum, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(data)));
    }
  }
  asm volatile("" : : "x"(sum));
}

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

template <Product kProduct>
double operations(int threads, int lanes) {
  return per_second(threads, 2.0 * lanes * kSums * kRounds, [](int) { multiply_add<kProduct>(); });
}

}  // namespace

int main(int count, char** arguments) {
  const int threads = count > 1 ? std::stoi(arguments[1]) : 1;
  const std::vector memory(threads, std::vector<char>(kStreams * kStreamBytes, 1));
  std::printf(R"({"fp32": %g, "int16": %g, "int8": %g, "int8, widened": %g, "memory": %g})",
              operations<Product::fp32>(threads, 8), operations<Product::int16>(threads, 16),
              operations<Product::int8>(threads, 32),
              operations<Product::int8_widened>(threads, 32),
              per_second(threads, kStreams * kStreamBytes,
                         [&memory](int thread) { read_memory(memory[thread]); }));
}
