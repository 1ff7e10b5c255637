#pragma once

#include <span>
#include <vector>

#include "speakers/turns.h"

namespace harken {

// A short stretch of speech, and its speaker embedding.
struct VoiceSample {
  TimeSpan time;
  // Its weight in a voice: its seconds, or less if its excerpt was shorter than the model's input.
  float evidence;
  // Of unit length.
  std::vector<float> embedding;
};

// What an embedding model's cosine similarities mean.
struct VoiceScale {
  // Samples this alike, on average, are surely of one speaker.
  float same_group;
  // Mean embeddings this alike are taken for one speaker.
  float same_speaker;
  // The seconds of speech at which a mean embedding is half voice and half noise.
  float noise_seconds;
  // What a change of speaker without a pause must gain, in similarity times seconds.
  float change_cost;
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

float embedding_dot(std::span<const float> a, std::span<const float> b);

// The cosine between a sample and a voice's mean.
float cosine_similarity(const VoiceSample& sample, const Voice& voice);

}  // namespace harken
