#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "backend/network.h"
#include "speakers/comparison.h"
#include "speakers/features.h"

namespace harken {

// Runs a speaker model, Resemblyzer's or one in WeSpeaker's style, known by its input shape.
class SpeakerEmbedder {
 public:
  // The model must outlive the embedder.
  explicit SpeakerEmbedder(Network& model);

  bool is_resemblyzer() const { return features_.kind() == SpeakerFeatures::Kind::mel_power; }
  // The number of audio samples that the model takes at once.
  size_t excerpt_length() const;
  VoiceScale scale(bool is_narrowband) const;

  // One embedding for each excerpt of at most excerpt_length() samples. It has unit length, or is
  // empty if the model gave only zeros.
  std::vector<std::vector<float>> embed(std::span<const std::span<const float>> excerpts,
                                        bool mirrors_bands);

 private:
  SpeakerEmbedder(Network& model, const std::vector<int64_t>& shape);

  // From each excerpt's features. The longest is the last.
  Tensor make_batch(std::span<const std::vector<float>> excerpts) const;

  Network* model_;
  SpeakerFeatures features_;
  size_t fixed_rows_;  // 0 if the model takes any number
  size_t frames_;
  bool takes_fewer_frames_;
  size_t embedding_size_ = 0;  // known after the first run
};

}  // namespace harken
