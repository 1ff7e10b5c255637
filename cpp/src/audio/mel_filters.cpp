#include "audio/mel_filters.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "audio/sample_rate.h"

namespace harken {
namespace {

// The scale is linear up to 1 kHz, which is 15 mel, and logarithmic above.
constexpr double kKneeHertz = 1000;
constexpr double kKneeMel = 15;

double log_step() { return std::log(6.4) / 27; }

double to_hertz(double mel) {
  return mel < kKneeMel ? mel * kKneeHertz / kKneeMel
                        : kKneeHertz * std::exp(log_step() * (mel - kKneeMel));
}

}  // namespace

std::vector<float> slaney_mel_filters(int bands, int fft_size) {
  const int bins = fft_size / 2 + 1;
  const double spacing = (kKneeMel + std::log(kSampleRate / 2.0 / kKneeHertz) / log_step()) /
                         static_cast<double>(bands + 1);
  std::vector<float> filters(static_cast<size_t>(bands) * bins);
  for (int band = 0; band < bands; ++band) {
    const double low = to_hertz(spacing * band);
    const double centre = to_hertz(spacing * (band + 1));
    const double high = to_hertz(spacing * (band + 2));
    for (int bin = 0; bin < bins; ++bin) {
      const double hertz = static_cast<double>(bin) * kSampleRate / fft_size;
      const double slope =
          std::min((hertz - low) / (centre - low), (high - hertz) / (high - centre));
      filters[band * bins + bin] = static_cast<float>(std::max(0.0, slope) * 2 / (high - low));
    }
  }
  return filters;
}

MelFilterBank::MelFilterBank(std::span<const float> weights, int bins) {
  for (auto row = weights.begin(); row != weights.end(); row += bins) {
    const auto first = std::find_if(row, row + bins, [](float weight) { return weight > 0; });
    filters_.push_back(
        {static_cast<int>(first - row), {first, std::find(first, row + bins, 0.0F)}});
  }
}

void MelFilterBank::apply(const float* power, float* energies) const {
  for (const Filter& filter : filters_) {
    *energies++ = std::inner_product(filter.weights.begin(), filter.weights.end(),
                                     power + filter.first_bin, 0.0F);
  }
}

}  // namespace harken
