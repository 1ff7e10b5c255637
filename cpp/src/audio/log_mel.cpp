#include "audio/log_mel.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "audio/sample_rate.h"

namespace harken {
namespace {

constexpr int kBins = LogMel::kFrameSize / 2 + 1;
constexpr int kWindowSamples = 30 * kSampleRate;
constexpr float kSilentEnergy = -10;  // log10
constexpr float kDynamicRange = 8;    // log10

// Frames are centred, so the outermost reach past the window, where it is mirrored.
float sample_at(std::span<const float> samples, int index) {
  if (index < 0) index = -index;
  if (index >= kWindowSamples) index = 2 * (kWindowSamples - 1) - index;
  return index < std::ssize(samples) ? samples[index] : 0.0F;
}

}  // namespace

LogMel::LogMel(int bands, Filler filler)
    : spectrum_(kFrameSize),
      taper_(kFrameSize),
      filters_(slaney_mel_filters(bands, kFrameSize), kBins),
      filler_(filler) {
  for (int i = 0; i < kFrameSize; ++i) {
    taper_[i] = static_cast<float>(0.5 - 0.5 * std::cos(2 * std::numbers::pi * i / kFrameSize));
  }
}

std::vector<float> LogMel::features(std::span<const float> samples, int frames) const {
  std::vector<float> energies;
  extend(samples, 0, energies);
  return normalise(energies, frames);
}

void LogMel::extend(std::span<const float> samples, int first, std::vector<float>& energies) const {
  constexpr int kGroup = 16;
  const int length = static_cast<int>(samples.size());
  const int audible = std::min((length + kFrameSize / 2) / kHop + 1, kWindowSamples / kHop);
  energies.resize(audible * filters_.bands());
  std::vector<float> frames(kGroup * kFrameSize);
  std::vector<float> power(kGroup * kBins);
  // Frames are transformed in groups, and a frame's rounding depends on its group, so start at a
  // group boundary.
  for (first -= first % kGroup; first < audible; first += kGroup) {
    const int count = std::min(kGroup, audible - first);
    for (int f = 0; f < count; ++f) {
      const int start = (first + f) * kHop - kFrameSize / 2;
      float* frame = &frames[f * kFrameSize];
      if (start >= 0 && start + kFrameSize <= length) {
        for (int i = 0; i < kFrameSize; ++i) frame[i] = samples[start + i] * taper_[i];
      } else {
        for (int i = 0; i < kFrameSize; ++i) frame[i] = sample_at(samples, start + i) * taper_[i];
      }
    }
    spectrum_.compute(frames.data(), count, power.data());
    const std::span out(&energies[first * filters_.bands()], count * filters_.bands());
    for (int f = 0; f < count; ++f) filters_.apply(&power[f * kBins], &out[f * filters_.bands()]);
    for (float& energy : out) {
      energy = std::log(std::max(energy, 1e-20F)) * std::numbers::log10e_v<float>;
    }
  }
}

std::vector<float> LogMel::normalise(std::span<const float> energies, int frames) const {
  const int bands = filters_.bands();
  // Whisper's fixed floor would swallow audio below about -65 dBFS, so that is raised to this
  // level.
  constexpr float kFaintestPeak = -4;
  constexpr float kDigitalSilence = -12;
  const float peak = std::ranges::max(energies);
  const float lift = peak > kDigitalSilence ? std::max(0.0F, kFaintestPeak - peak) : 0;
  const float floor = std::max(peak + lift - kDynamicRange, kSilentEnergy);
  const auto scaled = [=](float energy) { return (std::max(energy + lift, floor) + 4) / 4; };
  std::vector<float> features(static_cast<size_t>(bands) * frames,
                              filler_ == Filler::zeros ? 0 : (floor + 4) / 4);
  const int audible = std::min(frames, static_cast<int>(energies.size()) / bands);
  for (int band = 0; band < bands; ++band) {
    for (int f = 0; f < audible; ++f) {
      features[band * frames + f] = scaled(energies[f * bands + band]);
    }
  }
  return features;
}

}  // namespace harken
