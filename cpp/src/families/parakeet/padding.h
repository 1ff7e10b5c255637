#pragma once

// Parakeet was trained on whole utterances. For audio that starts or stops in mid-speech it often
// writes nothing at all, or hurries its tokens. A pause at each end usually cures that.

#include <span>
#include <vector>

namespace harken {

struct Padding {
  double lead = 0;  // seconds
  double tail = 0;
  float hiss = 0;  // its level, as a share of the audio's peak
};

// As much of the padding as fits into a window beside this many samples.
Padding fitted(Padding padding, size_t samples);

// Each end that is padded also fades into its padding.
std::vector<float> padded(std::span<const float> samples, const Padding& padding);

}  // namespace harken
