#pragma once

#include <span>
#include <vector>

namespace harken {

// Tells telephone audio, which has nothing above 4 kHz, from wideband speech.
class BandwidthMeter {
 public:
  void add(std::span<const float> speech);
  bool is_narrowband() const;

 private:
  double energy_ = 0;
  double treble_energy_ = 0;
};

// Only the band from 300 to 3,400 Hz.
std::vector<float> telephone_band(std::span<const float> samples);

}  // namespace harken
