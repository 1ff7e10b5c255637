#include "model/sha256.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace harken {
namespace {

constexpr size_t kBlock = 64;

using State = std::array<uint32_t, 8>;

// The first 32 bits of the fractions of the first primes' roots. A double holds 18 bits more.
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

// The variables stay where they are and their names move, so that nothing is copied.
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
  static const auto kConstants = root_fractions<64>([](double x) { return std::cbrt(x); });
  const auto* bytes = reinterpret_cast<const uint8_t*>(block);
  std::array<uint32_t, 64> words;
  for (size_t i = 0; i < 16; ++i, bytes += 4) {
    words[i] = uint32_t{bytes[0]} << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
  }
  State v = state;
  const auto input = [&words](size_t i) {
    if (i >= 16) {
      const uint32_t x = words[i - 15];
      const uint32_t y = words[i - 2];
      words[i] = words[i - 16] + (std::rotr(x, 7) ^ std::rotr(x, 18) ^ x >> 3) + words[i - 7] +
                 (std::rotr(y, 17) ^ std::rotr(y, 19) ^ y >> 10);
    }
    return words[i] + kConstants[i];
  };
  for (size_t first = 0; first < words.size(); first += 8) {
    [&]<size_t... kRounds>(std::index_sequence<kRounds...>) {
      (mix<kRounds>(v, input(first + kRounds)), ...);
    }(std::make_index_sequence<8>());
  }
  for (size_t i = 0; i < state.size(); ++i) state[i] += v[i];
}

}  // namespace

Sha256::Sha256() : state_(root_fractions<8>([](double x) { return std::sqrt(x); })) {}

void Sha256::add(std::string_view bytes) {
  size_ += bytes.size();
  if (!partial_.empty()) {
    const size_t taken = std::min(bytes.size(), kBlock - partial_.size());
    partial_ += bytes.substr(0, taken);
    bytes.remove_prefix(taken);
    if (partial_.size() < kBlock) return;
    compress(state_, partial_.data());
  }
  for (; bytes.size() >= kBlock; bytes.remove_prefix(kBlock)) compress(state_, bytes.data());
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
