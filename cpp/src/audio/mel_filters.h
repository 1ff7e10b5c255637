#pragma once

#include <vector>

namespace harken {

// Triangular filters of equal area on Slaney's mel scale, from 0 to 8 kHz.
// The result is bands x (fft_size / 2 + 1).
std::vector<float> slaney_mel_filters(int bands, int fft_size);

}  // namespace harken
