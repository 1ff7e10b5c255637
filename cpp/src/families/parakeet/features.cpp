#include "families/parakeet/features.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

namespace harken {

ParakeetFeatures::ParakeetFeatures(const TransducerShape& shape)
    : shape_(shape),
      spectrum_(shape.fft_size),
      taper_(shape.frame_size),
      filters_(slaney_mel_filters(shape.mel_bands, shape.fft_size), shape.fft_size / 2 + 1) {
  for (int i = 0; i < shape.frame_size; ++i) {
    const double angle = 2 * std::numbers::pi * i / (shape.frame_size - 1);
    taper_[i] = static_cast<float>(0.5 - 0.5 * std::cos(angle));
  }
}

std::vector<float> ParakeetFeatures::band_energies(std::span<const float> samples) const {
  constexpr int kGroup = 16;
  const int length = static_cast<int>(samples.size());
  const int size = shape_.fft_size;
  const int bins = size / 2 + 1;
  // Frames are centred, and the taper is centred in each.
  const int reach_back = size / 2 - (size - shape_.frame_size) / 2;
  // A variance needs two frames.
  const int count = std::clamp(length / kHop, 2, TransducerShape::kMaxMelFrames);
  std::vector<float> emphasised(reach_back + std::max(length, count * kHop) + shape_.frame_size);
  std::adjacent_difference(samples.begin(), samples.end(), &emphasised[reach_back],
                           [share = shape_.preemphasis](float sample, float previous) {
                             return sample - share * previous;
                           });
  std::vector<float> energies(static_cast<size_t>(count) * shape_.mel_bands);
  std::vector<float> frames(kGroup * size);
  std::vector<float> power(kGroup * bins);
  for (int first = 0; first < count; first += kGroup) {
    const int group = std::min(kGroup, count - first);
    for (int f = 0; f < group; ++f) {
      std::transform(taper_.begin(), taper_.end(), &emphasised[(first + f) * kHop],
                     &frames[f * size], std::multiplies());
    }
    spectrum_.compute(frames.data(), group, power.data());
    for (int f = 0; f < group; ++f) {
      filters_.apply(&power[f * bins], &energies[(first + f) * shape_.mel_bands]);
    }
  }
  return energies;
}

MelWindow ParakeetFeatures::compute(std::span<const float> samples) const {
  const std::vector<float> energies = band_energies(samples);
  constexpr float kFloor = 0x1p-24F;
  constexpr float kEpsilon = 1e-5F;
  // The fixed floor would swallow very faint audio, so it is never above this share of the peak.
  constexpr float kDynamicRange = 1e-4F;
  const float floor = std::clamp(std::ranges::max(energies) * kDynamicRange, 1e-20F, kFloor);
  const int bands = shape_.mel_bands;
  const int frames = static_cast<int>(energies.size()) / bands;
  MelWindow mel{shape_.frames_for(frames), frames, std::vector<float>(energies.size())};
  std::vector<double> sums(bands);
  std::vector<double> squares(bands);
  for (size_t i = 0; i < energies.size(); i += bands) {
    for (int band = 0; band < bands; ++band) {
      const double value = mel.values[i + band] = std::log(energies[i + band] + floor);
      sums[band] += value;
      squares[band] += value * value;
    }
  }
  std::vector<float> means(bands);
  std::vector<float> scales(bands);
  for (int band = 0; band < bands; ++band) {
    const double mean = sums[band] / frames;
    const double variance = std::max(0.0, squares[band] - mean * sums[band]) / (frames - 1);
    means[band] = static_cast<float>(mean);
    scales[band] = static_cast<float>(1 / (std::sqrt(variance) + kEpsilon));
  }
  for (size_t i = 0; i < energies.size(); i += bands) {
    for (int band = 0; band < bands; ++band) {
      mel.values[i + band] = (mel.values[i + band] - means[band]) * scales[band];
    }
  }
  return mel;
}

}  // namespace harken
