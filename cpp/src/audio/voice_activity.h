#pragma once

#include <span>
#include <vector>

#include "backend/network.h"

namespace harken {

// Scores a 16 kHz stream with Silero's network: one probability of speech for each frame.
class VoiceActivity {
 public:
  static constexpr int kFrame = 512;

  explicit VoiceActivity(Network& network);

  // Scores the stream's next frames. A last, partial frame is filled with zeros.
  void score(std::span<const float> samples, std::vector<float>& probabilities);

 private:
  Network& network_;
  std::vector<float> context_;
  std::vector<Tensor> inputs_;  // frames, then the two recurrent states
};

constexpr size_t kVoiceFrame = VoiceActivity::kFrame;  // for arithmetic on sample counts

}  // namespace harken
