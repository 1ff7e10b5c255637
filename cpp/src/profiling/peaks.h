#pragma once

namespace harken {

// The most that this machine does in a second, with its widest instructions.
struct Peaks {
  double float_operations;
  double int8_operations;
  double memory_bytes;
  double cache_bytes;
};

// It takes about half a second, and 512 MB.
Peaks measure_peaks(int threads);

}  // namespace harken
