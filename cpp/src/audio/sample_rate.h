#pragma once

#include <cstdint>

namespace harken {

// Everything past the resampler is mono at this rate.
constexpr int kSampleRate = 16000;

constexpr double to_seconds(int64_t samples) { return static_cast<double>(samples) / kSampleRate; }
constexpr int64_t to_samples(double seconds) { return static_cast<int64_t>(seconds * kSampleRate); }

}  // namespace harken
