#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace harken {

// Converts a mono stream to 16 kHz with a windowed sinc. The output has no delay, and does not
// depend on how the input is cut into blocks.
class Resampler {
 public:
  static constexpr int kMinRate = 1000;
  static constexpr int kMaxRate = 768000;

  explicit Resampler(int rate);

  int rate() const { return rate_; }
  // Both append to `output`. `flush` ends the stream.
  void push(std::span<const float> input, std::vector<float>& output);
  void flush(std::vector<float>& output);

 private:
  void produce(int64_t input_end, std::vector<float>& output);

  int rate_;
  int taps_ = 0;
  int phases_ = 0;
  std::vector<float> kernel_;   // phases x taps
  std::vector<float> pending_;  // the input from `pending_start_` on
  int64_t pending_start_ = 0;
  int64_t received_ = 0;
  int64_t produced_ = 0;
};

}  // namespace harken
