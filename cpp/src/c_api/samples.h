#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "audio/source.h"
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

constexpr size_t kBlockFrames = 16384;

// Gives up to kBlockFrames interleaved frames, and none at the end.
using NextBlock = std::function<std::span<const float>()>;

inline NextBlock blocks_of(const float* samples, size_t frames, int channels) {
  return [rest = given_samples(samples, frames, channels), channels]() mutable {
    const auto block = rest.first(std::min(rest.size(), kBlockFrames * channels));
    rest = rest.subspan(block.size());
    return block;
  };
}

class InterleavedSource final : public AudioSource {
 public:
  InterleavedSource(NextBlock next, AudioFormat format) : next_(std::move(next)), format_(format) {}

  std::optional<AudioBlock> read() override {
    separate_channels(next_(), format_.channels, block_);
    if (block_.empty()) return std::nullopt;
    return AudioBlock{block_, format_.channels, format_.rate};
  }

 private:
  NextBlock next_;
  AudioFormat format_;
  std::vector<float> block_;
};

}  // namespace harken::c_api
