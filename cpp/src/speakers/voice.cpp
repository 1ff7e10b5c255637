#include "speakers/voice.h"

#include <array>
#include <cmath>
#include <numeric>

namespace harken {

void Voice::add(std::span<const float> values, float factor, float evidence) {
  sum_.resize(values.size());
  for (size_t i = 0; i < values.size(); ++i) sum_[i] += factor * values[i];
  length_ = std::sqrt(dot_product(sum_, sum_));
  evidence_ += evidence;
}

float dot_product(std::span<const float> a, std::span<const float> b) {
  // Separate sums let the compiler use vector instructions without reordering additions.
  std::array<float, 8> sums{};
  size_t i = 0;
  for (; i + sums.size() <= a.size(); i += sums.size()) {
    for (size_t lane = 0; lane < sums.size(); ++lane) sums[lane] += a[i + lane] * b[i + lane];
  }
  for (; i < a.size(); ++i) sums[0] += a[i] * b[i];
  return std::accumulate(sums.begin(), sums.end(), 0.0F);
}

float cosine_similarity(const VoiceSample& sample, const Voice& voice) {
  return voice.length() > 0 ? dot_product(sample.embedding, voice.sum()) / voice.length() : 0;
}

float mean_similarity(const Voice& a, const Voice& b) {
  return dot_product(a.sum(), b.sum()) / (a.evidence() * b.evidence());
}

}  // namespace harken
