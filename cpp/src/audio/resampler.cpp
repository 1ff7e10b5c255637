#include "audio/resampler.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <string>

#include "audio/sample_rate.h"
#include "base/error.h"

namespace harken {
namespace {

constexpr int kZeroCrossings = 32;  // on each side
constexpr double kPassband = 0.97;  // of the lower Nyquist frequency
constexpr int kMaxPhases = 1024;    // beyond this, rounding the phase is inaudible
constexpr int kPartialSums = 8;

double blackman(double position) {
  const double angle = std::numbers::pi * position;
  return std::abs(position) >= 1 ? 0 : 0.42 + 0.5 * std::cos(angle) + 0.08 * std::cos(2 * angle);
}

// Separate partial sums let the compiler vectorise without reordering.
float dot(const float* a, const float* b, int size) {
  std::array<float, kPartialSums> sums{};
  for (int i = 0; i < size; i += kPartialSums) {
    for (int lane = 0; lane < kPartialSums; ++lane) sums[lane] += a[i + lane] * b[i + lane];
  }
  return std::accumulate(sums.begin(), sums.end(), 0.0F);
}

}  // namespace

Resampler::Resampler(int rate) : rate_(rate) {
  if (rate < kMinRate || rate > kMaxRate) {
    throw Error(ErrorKind::audio, "the sample rate is " + std::to_string(rate) +
                                      " Hz; it must lie between " + std::to_string(kMinRate) +
                                      " and " + std::to_string(kMaxRate));
  }
  if (rate == kSampleRate) return;
  const double cutoff = kPassband * std::min(1.0, static_cast<double>(kSampleRate) / rate);
  const int half =
      static_cast<int>(std::ceil(kZeroCrossings / cutoff / kPartialSums)) * kPartialSums;
  taps_ = 2 * half;
  phases_ = std::min(kSampleRate / std::gcd(rate, kSampleRate), kMaxPhases);
  kernel_.resize(static_cast<size_t>(phases_) * taps_);
  for (int phase = 0; phase < phases_; ++phase) {
    for (int tap = 0; tap < taps_; ++tap) {
      const double distance = tap - (half - 1) - static_cast<double>(phase) / phases_;
      const double angle = std::numbers::pi * cutoff * distance;
      const double sinc = distance == 0 ? 1 : std::sin(angle) / angle;
      kernel_[phase * taps_ + tap] = static_cast<float>(cutoff * sinc * blackman(distance / half));
    }
  }
  pending_.resize(half - 1);
  pending_start_ = 1 - half;
}

void Resampler::push(std::span<const float> input, std::vector<float>& output) {
  if (rate_ == kSampleRate) {
    output.insert(output.end(), input.begin(), input.end());
    return;
  }
  pending_.insert(pending_.end(), input.begin(), input.end());
  received_ += std::ssize(input);
  produce(received_ - taps_ / 2, output);
}

void Resampler::flush(std::vector<float>& output) {
  pending_.resize(pending_.size() + taps_ / 2);
  produce(received_, output);
}

void Resampler::produce(int64_t input_end, std::vector<float>& output) {
  const auto first_tap = [this] { return produced_ * rate_ / kSampleRate - (taps_ / 2 - 1); };
  for (; produced_ * rate_ / kSampleRate < input_end; ++produced_) {
    const int64_t phase = produced_ * rate_ % kSampleRate * phases_ / kSampleRate;
    output.push_back(dot(&pending_[first_tap() - pending_start_], &kernel_[phase * taps_], taps_));
  }
  const int64_t used = std::min<int64_t>(first_tap() - pending_start_, std::ssize(pending_));
  pending_.erase(pending_.begin(), pending_.begin() + used);
  pending_start_ += used;
}

}  // namespace harken
