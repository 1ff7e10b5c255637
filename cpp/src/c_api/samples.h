#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "c_api/boundary.h"

namespace harken::c_api {

inline std::span<const float> given_samples(const float* samples, size_t frames, int channels) {
  if (frames == 0) return {};
  if (frames > PTRDIFF_MAX / sizeof(float) / channels) {
    throw Error(ErrorKind::option, "frames is more than memory can hold");
  }
  return {required(samples, "samples"), frames * channels};
}

// Deinterleaves frames x channels, as audio APIs deliver it, to the core's channels x frames.
inline void separate_channels(std::span<const float> samples, int channels,
                              std::vector<float>& separate) {
  constexpr float kMaxPeak = 8;  // leaves room for overshoot; unscaled integers lie far above
  const size_t frames = samples.size() / channels;
  separate.resize(samples.size());
  for (int channel = 0; channel < channels; ++channel) {
    for (size_t frame = 0; frame < frames; ++frame) {
      const float sample = samples[frame * channels + channel];
      if (std::abs(sample) > kMaxPeak) {
        throw Error(ErrorKind::audio,
                    "a sample is " + std::to_string(sample) +
                        ", but full scale must be 1; divide 16-bit samples by 32768");
      }
      separate[channel * frames + frame] = sample;
    }
  }
}

}  // namespace harken::c_api
