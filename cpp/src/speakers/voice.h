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
};

// The samples of one speaker or candidate speaker, summed with their evidence as weights.
class Voice {
 public:
  Voice() = default;
  explicit Voice(const VoiceSample& sample) { add(sample); }

  void add(const VoiceSample& sample) { add(sample.embedding, sample.evidence, sample.evidence); }
  void add(const Voice& other) { add(other.sum_, 1, other.evidence_); }

  std::span<const float> sum() const { return sum_; }
  float length() const { return length_; }
  float evidence() const { return evidence_; }

 private:
  void add(std::span<const float> values, float factor, float evidence);

  std::vector<float> sum_;
  float length_ = 0;
  float evidence_ = 0;
};

// `b` may be longer than `a`.
float dot_product(std::span<const float> a, std::span<const float> b);

// The cosine between a sample and a voice's mean.
float cosine_similarity(const VoiceSample& sample, const Voice& voice);

// The mean cosine between a sample of `a` and a sample of `b`.
float mean_similarity(const Voice& a, const Voice& b);

}  // namespace harken
