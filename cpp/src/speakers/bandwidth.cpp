#include "speakers/bandwidth.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "audio/sample_rate.h"
#include "speakers/voice.h"

namespace harken {
namespace {

// A windowed sinc, with Blackman's window.
std::vector<float> band_pass(double lowest_hertz, double highest_hertz, int reach) {
  constexpr double kPi = std::numbers::pi;
  std::vector<float> taps;
  for (int i = -reach; i <= reach; ++i) {
    const auto low_pass = [i](double hertz) {
      const double share = 2 * hertz / kSampleRate;
      return i == 0 ? share : std::sin(kPi * share * i) / (kPi * i);
    };
    const double window =
        0.42 + 0.5 * std::cos(kPi * i / reach) + 0.08 * std::cos(2 * kPi * i / reach);
    taps.push_back(static_cast<float>(window * (low_pass(highest_hertz) - low_pass(lowest_hertz))));
  }
  return taps;
}

}  // namespace

void BandwidthMeter::add(std::span<const float> speech) {
  constexpr size_t kStride = 7;
  static const std::vector<float> kTreble = band_pass(4800, 7600, 32);
  for (size_t i = 0; i + kTreble.size() <= speech.size(); i += kStride) {
    energy_ += std::pow(speech[i], 2);
    treble_energy_ += std::pow(dot_product(kTreble, speech.subspan(i)), 2);
  }
}

bool BandwidthMeter::is_narrowband() const {
  constexpr double kLeastTreble = 1e-5;
  return treble_energy_ < kLeastTreble * energy_;
}

std::vector<float> telephone_band(std::span<const float> samples) {
  constexpr int kReach = 96;
  const std::vector<float> taps = band_pass(300, 3400, kReach);
  std::vector<float> padded(samples.size() + taps.size());
  std::ranges::copy(samples, padded.begin() + kReach);
  std::vector<float> filtered(samples.size());
  for (size_t i = 0; i < samples.size(); ++i) {
    filtered[i] = dot_product(taps, std::span(padded).subspan(i));
  }
  return filtered;
}

}  // namespace harken
