#include "engine/distribution.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "kernels/kernels.h"

namespace harken {

Distribution distribution_of(std::span<const float> logits) {
  constexpr int kChunk = 512;
  const kernels::Kernels& kernels = kernels::best();
  const int size = static_cast<int>(logits.size());
  float peak = kForbidden;
  int peak_chunk = 0;
  for (int first = 0; first < size; first += kChunk) {
    const float value = kernels.maximum(&logits[first], std::min(kChunk, size - first));
    if (value > peak) std::tie(peak, peak_chunk) = std::pair(value, first);
  }
  if (!std::isfinite(peak)) return {logits, 0, kForbidden};
  const auto best = std::find(logits.begin() + peak_chunk, logits.end(), peak) - logits.begin();
  return {logits, static_cast<int>(best),
          peak + std::log(kernels.sum_exp(logits.data(), size, peak))};
}

std::vector<int> top_tokens(std::span<const float> logits, size_t count) {
  constexpr int kChunk = 128;
  const int size = static_cast<int>(logits.size());
  std::vector<int> tokens;
  float bar = kForbidden;
  for (int first = 0; first < size; first += kChunk) {
    const int end = std::min(first + kChunk, size);
    if (kernels::best().maximum(&logits[first], end - first) <= bar) continue;
    for (int token = first; token < end; ++token) {
      if (!(logits[token] > bar)) continue;
      const auto place =
          std::ranges::find_if(tokens, [&](int other) { return logits[other] < logits[token]; });
      tokens.insert(place, token);
      if (tokens.size() > count) tokens.pop_back();
      if (tokens.size() == count) bar = logits[tokens.back()];
    }
  }
  return tokens;
}

}  // namespace harken
