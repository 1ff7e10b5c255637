#pragma once

#include <span>
#include <vector>

#include "audio/fft.h"
#include "audio/mel_filters.h"

namespace harken {

// Whisper's input features, for audio that starts a window.
class LogMel {
 public:
  static constexpr int kHop = 160;
  static constexpr int kFrameSize = 400;

  // What follows the audio: the features of silence, as in transformers, or features that are zero,
  // as in OpenAI's `transcribe`.
  enum class Filler { silence, zeros };

  explicit LogMel(int bands, Filler filler = Filler::silence);

  // The window's first `frames` frames, as bands x frames.
  std::vector<float> features(std::span<const float> samples, int frames) const;

  // The two halves of `features`, for audio that grows. `energies` holds log10 energies as
  // frames x bands; its frames from `first` on are computed.
  void extend(std::span<const float> samples, int first, std::vector<float>& energies) const;
  std::vector<float> normalise(std::span<const float> energies, int frames) const;

 private:
  PowerSpectrum spectrum_;
  std::vector<float> taper_;
  MelFilterBank filters_;
  Filler filler_;
};

}  // namespace harken
