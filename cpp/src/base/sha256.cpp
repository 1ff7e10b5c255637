#include "base/sha256.h"

#if defined(__x86_64__) && defined(__GNUC__)
#define HARKEN_SHA_INSTRUCTIONS
#include <cpuid.h>
#include <immintrin.h>
#endif

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace harken {
namespace {

constexpr size_t kBlock = 64;

using State = std::array<uint32_t, 8>;

// The first 32 bits of the fractional parts of the roots of the first primes. A double has 18 bits
// of precision to spare.
template <size_t kCount, class Root>
std::array<uint32_t, kCount> root_fractions(Root root) {
  std::array<uint32_t, kCount> fractions{};
  size_t found = 0;
  for (int number = 2; found < kCount; ++number) {
    int divisor = 2;
    while (number % divisor != 0) ++divisor;
    if (divisor < number) continue;
    fractions[found++] = static_cast<uint32_t>(std::ldexp(std::fmod(root(number), 1.0), 32));
  }
  return fractions;
}

const std::array<uint32_t, 64>& round_constants() {
  static const auto kConstants = root_fractions<64>([](double x) { return std::cbrt(x); });
  return kConstants;
}

// One round. The working variables are indexed by round instead of rotated, so nothing is copied.
template <size_t kRound>
void mix(State& v, uint32_t input) {
  const auto at = [&v](size_t name) -> uint32_t& { return v[(name + 8 - kRound) % 8]; };
  const uint32_t a = at(0);
  const uint32_t e = at(4);
  const uint32_t sum = at(7) + input + (at(6) ^ (e & (at(5) ^ at(6)))) +
                       (std::rotr(e, 6) ^ std::rotr(e, 11) ^ std::rotr(e, 25));
  at(3) += sum;
  at(7) = sum + ((a & at(1)) | (at(2) & (a | at(1)))) +
          (std::rotr(a, 2) ^ std::rotr(a, 13) ^ std::rotr(a, 22));
}

void compress(State& state, const char* block) {
  const auto& constants = round_constants();
  const auto* bytes = reinterpret_cast<const uint8_t*>(block);
  std::array<uint32_t, 64> words;
  for (size_t i = 0; i < 16; ++i, bytes += 4) {
    words[i] = uint32_t{bytes[0]} << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
  }
  State v = state;
  const auto input = [&](size_t i) {
    if (i >= 16) {
      const uint32_t x = words[i - 15];
      const uint32_t y = words[i - 2];
      words[i] = words[i - 16] + (std::rotr(x, 7) ^ std::rotr(x, 18) ^ x >> 3) + words[i - 7] +
                 (std::rotr(y, 17) ^ std::rotr(y, 19) ^ y >> 10);
    }
    return words[i] + constants[i];
  };
  for (size_t first = 0; first < words.size(); first += 8) {
    [&]<size_t... kRounds>(std::index_sequence<kRounds...>) {
      (mix<kRounds>(v, input(first + kRounds)), ...);
    }(std::make_index_sequence<8>());
  }
  for (size_t i = 0; i < state.size(); ++i) state[i] += v[i];
}

#ifdef HARKEN_SHA_INSTRUCTIONS
[[gnu::target("sha,ssse3")]] void compress_by_instruction(State& state, const char* block) {
  const auto* constants = reinterpret_cast<const __m128i*>(round_constants().data());
  const auto* input = reinterpret_cast<const __m128i*>(block);
  const __m128i big_endian = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
  auto& [a, b, c, d, e, f, g, h] = state;
  __m128i abef = _mm_set_epi32(a, b, e, f);
  __m128i cdgh = _mm_set_epi32(c, d, g, h);
  __m128i words[16];  // four in each
  for (int i = 0; i < 16; ++i) {
    if (i < 4) {
      words[i] = _mm_shuffle_epi8(_mm_loadu_si128(input + i), big_endian);
    } else {
      const __m128i older = _mm_add_epi32(_mm_sha256msg1_epu32(words[i - 4], words[i - 3]),
                                          _mm_alignr_epi8(words[i - 1], words[i - 2], 4));
      words[i] = _mm_sha256msg2_epu32(older, words[i - 1]);
    }
    const __m128i sums = _mm_add_epi32(words[i], _mm_loadu_si128(constants + i));
    cdgh = _mm_sha256rnds2_epu32(cdgh, abef, sums);
    abef = _mm_sha256rnds2_epu32(abef, cdgh, _mm_srli_si128(sums, 8));
  }
  const auto [f2, e2, b2, a2] = std::bit_cast<std::array<uint32_t, 4>>(abef);
  const auto [h2, g2, d2, c2] = std::bit_cast<std::array<uint32_t, 4>>(cdgh);
  state = {a + a2, b + b2, c + c2, d + d2, e + e2, f + f2, g + g2, h + h2};
}
#endif

decltype(&compress) fastest_compress() {
#ifdef HARKEN_SHA_INSTRUCTIONS
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (ebx & bit_SHA) != 0) {
    return compress_by_instruction;
  }
#endif
  return compress;
}

}  // namespace

Sha256::Sha256(bool portable)
    : compress_(portable ? compress : fastest_compress()),
      state_(root_fractions<8>([](double x) { return std::sqrt(x); })) {}

void Sha256::add(std::string_view bytes) {
  size_ += bytes.size();
  if (!partial_.empty()) {
    const size_t taken = std::min(bytes.size(), kBlock - partial_.size());
    partial_ += bytes.substr(0, taken);
    bytes.remove_prefix(taken);
    if (partial_.size() < kBlock) return;
    compress_(state_, partial_.data());
  }
  for (; bytes.size() >= kBlock; bytes.remove_prefix(kBlock)) compress_(state_, &bytes.front());
  partial_ = bytes;
}

std::string Sha256::finish() {
  std::string padding = "\x80";
  padding.append((2 * kBlock - 9 - partial_.size()) % kBlock, '\0');
  for (int shift = 56; shift >= 0; shift -= 8) padding += static_cast<char>(size_ * 8 >> shift);
  add(padding);
  std::string digits;
  for (const uint32_t word : state_) {
    for (int shift = 28; shift >= 0; shift -= 4) digits += "0123456789abcdef"[word >> shift & 15];
  }
  return digits;
}

}  // namespace harken
