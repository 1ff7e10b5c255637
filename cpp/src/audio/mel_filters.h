#pragma once

#include <span>
#include <vector>

namespace harken {

// Triangular filters of equal area on Slaney's mel scale, from 0 to 8 kHz.
// The result is bands x (fft_size / 2 + 1).
std::vector<float> slaney_mel_filters(int bands, int fft_size);

// Turns a power spectrum into the energies of mel bands.
class MelFilterBank {
 public:
  // `weights` is bands x bins, and each band's non-zero weights are adjacent.
  MelFilterBank(std::span<const float> weights, int bins);

  int bands() const { return static_cast<int>(filters_.size()); }
  void apply(const float* power, float* energies) const;

 private:
  struct Filter {
    int first_bin = 0;
    std::vector<float> weights;
  };

  std::vector<Filter> filters_;
};

}  // namespace harken
