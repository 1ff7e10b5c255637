#pragma once

#include <span>
#include <vector>

#include "audio/fft.h"
#include "audio/mel_filters.h"
#include "backend/backend.h"
#include "backend/transducer_shape.h"

namespace harken {

// Parakeet's input: log-mel energies, with each band brought to zero mean and unit variance over
// the window.
class ParakeetFeatures {
 public:
  static constexpr int kHop = 160;

  explicit ParakeetFeatures(const TransducerShape& shape);

  MelWindow compute(std::span<const float> samples) const;

  // The two halves of `compute`, for audio that grows. `energies` is frames x bands, and holds
  // those of the first `analysed` samples already.
  void extend(std::span<const float> samples, size_t analysed, std::vector<float>& energies) const;
  MelWindow normalise(std::span<const float> energies) const;

 private:
  const TransducerShape& shape_;
  PowerSpectrum spectrum_;
  std::vector<float> taper_;
  MelFilterBank filters_;
};

}  // namespace harken
