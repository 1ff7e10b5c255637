#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "audio/sample_rate.h"

namespace harken {

// The energy of a channel in each 20 ms of the recording's clock.
class Envelope {
 public:
  static constexpr int64_t kFrame = to_samples(0.02);

  // `first` is the position of the first sample.
  void add(int64_t first, std::span<const float> samples) {
    if (samples.empty()) return;
    energies_.resize((first + samples.size() - 1) / kFrame + 1);
    for (const float sample : samples) energies_[first++ / kFrame] += sample * sample;
  }

  int64_t frames() const { return std::ssize(energies_); }
  // Zero beyond the audio.
  float energy(int64_t frame) const {
    return frame >= 0 && frame < frames() ? energies_[frame] : 0;
  }

 private:
  std::vector<float> energies_;
};

}  // namespace harken
