#include "speakers/voice.h"

#include <array>
#include <cmath>
#include <numeric>

namespace harken {
namespace {

void add_scaled(std::vector<float>& sum, std::span<const float> values, float factor) {
  sum.resize(values.size());
  for (size_t i = 0; i < values.size(); ++i) sum[i] += factor * values[i];
}

}  // namespace

void Voice::add(const VoiceSample& sample) {
  add_scaled(sum_, sample.embedding, sample.evidence);
  add_scaled(naming_sum_, sample.for_naming.empty() ? sample.embedding : sample.for_naming,
             sample.evidence);
  length_ = std::sqrt(dot_product(sum_, sum_));
  evidence_ += sample.evidence;
  seconds_ += static_cast<float>(sample.time.end - sample.time.start);
}

void Voice::add(const Voice& other) {
  add_scaled(sum_, other.sum_, 1);
  add_scaled(naming_sum_, other.naming_sum_, 1);
  length_ = std::sqrt(dot_product(sum_, sum_));
  evidence_ += other.evidence_;
  seconds_ += other.seconds_;
}

std::vector<float> Voice::for_naming() const { return unit_vector(naming_sum_); }

std::vector<float> unit_vector(std::span<const float> values) {
  const float length = std::sqrt(dot_product(values, values));
  std::vector<float> unit;
  if (length > 0) add_scaled(unit, values, 1 / length);
  return unit;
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
