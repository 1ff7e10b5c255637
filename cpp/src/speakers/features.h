#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "audio/fft.h"
#include "audio/mel_filters.h"

namespace harken {

// A speaker model's input features: frames of 25 ms, every 10 ms, without padding.
class SpeakerFeatures {
 public:
  enum class Kind {
    // Resemblyzer's: 40 bands of mel power, not logarithmic, of audio brought to a fixed level.
    mel_power,
    // WeSpeaker's: Kaldi's 80 log filter-bank energies with a Hamming window, less their means.
    kaldi_fbank,
    // CAM++'s: the same with Povey's window.
    povey_fbank,
  };

  static constexpr size_t kFrameLength = 400;
  static constexpr size_t kFrameStep = 160;

  static constexpr int bands_of(Kind kind) { return kind == Kind::mel_power ? 40 : 80; }

  explicit SpeakerFeatures(Kind kind);

  Kind kind() const { return kind_; }
  int bands() const { return bands_of(kind_); }

  // Frames x bands, for at least kFrameLength samples. With `mirrors_bands`, a filter bank
  // ignores all above a telephone's band.
  std::vector<float> compute(std::span<const float> samples, bool mirrors_bands = false) const;

 private:
  std::vector<float> band_energies(std::span<const float> samples) const;

  Kind kind_;
  int fft_size_;
  PowerSpectrum spectrum_;
  std::vector<float> window_;
  MelFilterBank filters_;
};

}  // namespace harken
