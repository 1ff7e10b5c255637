#pragma once

#include <optional>
#include <vector>

#include "audio/resampler.h"
#include "audio/sample_rate.h"
#include "audio/source.h"

namespace harken {

// Turns blocks of any rate and channel count into one checked, mono, 16 kHz stream.
class Conditioner {
 public:
  static constexpr int kMaxChannels = 64;

  // Selects `channel`, or mixes all channels if there is none. Errors count their times from
  // `start`.
  explicit Conditioner(std::optional<int> channel = std::nullopt, double start = 0)
      : channel_(channel), seconds_(start) {}

  // Both append to `output`. `flush` ends the stream.
  void push(const AudioBlock& block, std::vector<float>& output);
  void flush(std::vector<float>& output);

 private:
  void check(const AudioBlock& block) const;
  void mix(const AudioBlock& block);

  std::optional<int> channel_;
  Resampler resampler_{kSampleRate};
  std::vector<float> signs_;
  std::vector<float> mono_;
  double seconds_;
};

}  // namespace harken
