#pragma once

#include <span>
#include <vector>

#include "base/time_span.h"

namespace harken {

// A short stretch in which one person speaks alone, and its speaker embedding.
struct VoiceSample {
  TimeSpan time;
  // Its weight in a voice: its seconds, or less if its excerpt was shorter than the model's input.
  float evidence;
  // Of unit length.
  std::vector<float> embedding;
  // For comparing with other recordings, if that takes another embedding.
  std::vector<float> for_naming;
};

// The samples of one speaker or candidate speaker, summed with their evidence as weights.
class Voice {
 public:
  Voice() = default;
  explicit Voice(const VoiceSample& sample) { add(sample); }

  void add(const VoiceSample& sample);
  void add(const Voice& other);

  std::span<const float> sum() const { return sum_; }
  // The mean of unit length that is compared with known voices. Empty if there is no sample.
  std::vector<float> for_naming() const;
  float length() const { return length_; }
  float evidence() const { return evidence_; }
  // The mean share of the model's input that its samples' excerpts filled.
  float fullness() const { return evidence_ / seconds_; }

 private:
  std::vector<float> sum_;
  std::vector<float> naming_sum_;
  float length_ = 0;
  float evidence_ = 0;
  float seconds_ = 0;
};

// Empty if all the values are zero.
std::vector<float> unit_vector(std::span<const float> values);

// `b` may be longer than `a`.
float dot_product(std::span<const float> a, std::span<const float> b);

// The cosine between a sample and a voice's mean.
float cosine_similarity(const VoiceSample& sample, const Voice& voice);

// The mean cosine between a sample of `a` and a sample of `b`.
float mean_similarity(const Voice& a, const Voice& b);

}  // namespace harken
