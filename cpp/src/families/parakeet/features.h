#pragma once

#include <span>
#include <vector>

#include "audio/fft.h"
#include "audio/mel_filters.h"
#include "backend/backend.h"
#include "families/parakeet/shape.h"

namespace harken {

// Parakeet's input: log-mel energies, with each band brought to zero mean and unit variance over
// the window.
class ParakeetFeatures {
 public:
  static constexpr int kHop = 160;

  explicit ParakeetFeatures(const TransducerShape& shape);

  // For up to 30 s of audio.
  MelWindow compute(std::span<const float> samples) const;

 private:
  // frames x bands
  std::vector<float> band_energies(std::span<const float> samples) const;

  const TransducerShape& shape_;
  PowerSpectrum spectrum_;
  std::vector<float> taper_;
  MelFilterBank filters_;
};

}  // namespace harken
