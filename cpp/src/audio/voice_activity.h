#pragma once

#include <span>
#include <vector>

#include "backend/network.h"

namespace harken {

// A peak below this is digital silence: -120 dBFS.
constexpr float kInaudible = 1e-6F;

float peak_of(std::span<const float> samples);

// Scores a 16 kHz stream with Silero's network: one probability of speech for each frame.
class VoiceActivity {
 public:
  static constexpr int kFrame = 512;

  // The probabilities are shifted so that the network's `threshold` becomes 0.5.
  explicit VoiceActivity(Network& network, double threshold = 0.5);

  // Scores the stream's next frames. A last, partial frame is filled with zeros.
  void score(std::span<const float> samples, std::vector<float>& probabilities);

 private:
  // The network's recurrent state over one sequence of frames.
  class Sequence {
   public:
    Sequence();
    void add(std::span<const float> frame, float gain);
    // Scores the frames that were added since the last call.
    std::vector<float> score(Network& network);

   private:
    std::vector<float> context_;
    std::vector<Tensor> inputs_;  // frames, then the two recurrent states
  };

  float gain_for(std::span<const float> frame);

  Network& network_;
  float threshold_;
  // The network misses speech below about -50 dBFS, so quiet frames are also scored amplified. They
  // take the higher of their two scores, since amplified noise can mask an onset.
  Sequence plain_;
  Sequence amplified_;
  float recent_peak_ = 0;
};

constexpr size_t kVoiceFrame = VoiceActivity::kFrame;  // for arithmetic on sample counts

}  // namespace harken
