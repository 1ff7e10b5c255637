#pragma once

#include <vector>

namespace harken {

// Squared magnitudes of the discrete Fourier transform of real frames.
class PowerSpectrum {
 public:
  // Quick for sizes with small prime factors, such as 400 and 512.
  explicit PowerSpectrum(int size);

  // frames: count x size, already windowed. power: count x (size / 2 + 1).
  void compute(const float* frames, int count, float* power) const;

 private:
  int size_;
  std::vector<int> radices_;
  std::vector<float> cosines_;
  std::vector<float> sines_;
};

}  // namespace harken
