#include "speakers/features.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "audio/sample_rate.h"

namespace harken {
namespace {

// -23 dB below full scale, where Resemblyzer told voices apart best.
constexpr double kTargetPower = 0.005;
constexpr double kSilentPower = 1e-12;

constexpr float kPreemphasis = 0.97F;
constexpr double kKaldiLowestHz = 20;
// Kaldi's samples are 16-bit integers, which matters for the floor under the logarithm.
constexpr float kKaldiPowerScale = 32768.0F * 32768.0F;

std::vector<float> raised_cosine(double offset, size_t period) {
  std::vector<float> window(SpeakerFeatures::kFrameLength);
  for (size_t i = 0; i < window.size(); ++i) {
    window[i] = offset - (1 - offset) * std::cos(2 * std::numbers::pi * i / period);
  }
  return window;
}

// Triangles of height one that are linear in mels, not in hertz. Bands x bins.
std::vector<float> kaldi_mel_filters(int bands, int fft_size) {
  const auto mel = [](double hz) { return std::log1p(hz / 700); };
  const int bins = fft_size / 2 + 1;
  const double lowest = mel(kKaldiLowestHz);
  const double spacing = (mel(kSampleRate / 2.0) - lowest) / (bands + 1);
  std::vector<float> filters(bands * bins);
  for (int bin = 0; bin < bins; ++bin) {
    const double position = (mel(1.0 * bin * kSampleRate / fft_size) - lowest) / spacing;
    for (int band = 0; band < bands; ++band) {
      filters[band * bins + bin] = std::max(0.0, 1 - std::abs(position - (band + 1)));
    }
  }
  return filters;
}

void remove_offset_and_emphasise(std::span<float> frame) {
  const float mean = std::accumulate(frame.begin(), frame.end(), 0.0F) / frame.size();
  float previous = frame.front() - mean;
  for (float& sample : frame) {
    const float centred = sample - mean;
    sample = centred - kPreemphasis * previous;
    previous = centred;
  }
}

void normalise_level(std::span<float> energies, std::span<const float> samples) {
  const double power =
      std::inner_product(samples.begin(), samples.end(), samples.begin(), 0.0) / samples.size();
  const auto gain = static_cast<float>(kTargetPower / std::max(power, kSilentPower));
  for (float& energy : energies) energy *= gain;
}

// Replaces the bands above a telephone's with those below, mirrored. Speakers stay further apart
// than with zeros there.
void mirror_upper_bands(std::span<float> energies, size_t bands) {
  constexpr size_t kTelephoneBands = 57;  // up to 3,500 Hz
  for (auto frame = energies.begin(); frame != energies.end(); frame += bands) {
    const auto edge = frame + kTelephoneBands;
    std::reverse_copy(edge - (bands - kTelephoneBands), edge, edge);
  }
}

void take_centred_logarithms(std::span<float> energies, size_t bands) {
  std::vector<double> sums(bands);
  for (size_t i = 0; i < energies.size(); ++i) {
    energies[i] =
        std::log(std::max(energies[i] * kKaldiPowerScale, std::numeric_limits<float>::epsilon()));
    sums[i % bands] += energies[i];
  }
  const size_t frames = energies.size() / bands;
  for (size_t i = 0; i < energies.size(); ++i) energies[i] -= sums[i % bands] / frames;
}

}  // namespace

SpeakerFeatures::SpeakerFeatures(Kind kind)
    : kind_(kind),
      fft_size_(kind == Kind::mel_power ? 400 : 512),
      spectrum_(fft_size_),
      filters_(kind == Kind::mel_power ? slaney_mel_filters(bands(), fft_size_)
                                       : kaldi_mel_filters(bands(), fft_size_),
               fft_size_ / 2 + 1) {
  // Kaldi's windows are symmetric; Resemblyzer's is periodic.
  window_ = raised_cosine(kind == Kind::kaldi_fbank ? 0.54 : 0.5,
                          kind == Kind::mel_power ? kFrameLength : kFrameLength - 1);
  if (kind != Kind::povey_fbank) return;
  for (float& value : window_) value = std::pow(value, 0.85F);
}

std::vector<float> SpeakerFeatures::compute(std::span<const float> samples,
                                            bool mirrors_bands) const {
  std::vector<float> energies = band_energies(samples);
  if (kind_ == Kind::mel_power) {
    normalise_level(energies, samples);
  } else {
    if (mirrors_bands) mirror_upper_bands(energies, bands());
    take_centred_logarithms(energies, bands());
  }
  return energies;
}

std::vector<float> SpeakerFeatures::band_energies(std::span<const float> samples) const {
  const size_t count = 1 + (samples.size() - kFrameLength) / kFrameStep;
  std::vector<float> frames(count * fft_size_);
  for (size_t i = 0; i < count; ++i) {
    const std::span<float> frame(&frames[i * fft_size_], kFrameLength);
    std::copy_n(&samples[i * kFrameStep], kFrameLength, frame.begin());
    if (kind_ != Kind::mel_power) remove_offset_and_emphasise(frame);
    for (size_t j = 0; j < kFrameLength; ++j) frame[j] *= window_[j];
  }

  const size_t bins = fft_size_ / 2 + 1;
  std::vector<float> power(count * bins);
  spectrum_.compute(frames.data(), static_cast<int>(count), power.data());

  std::vector<float> energies(count * bands());
  for (size_t i = 0; i < count; ++i) filters_.apply(&power[i * bins], &energies[i * bands()]);
  return energies;
}

}  // namespace harken
