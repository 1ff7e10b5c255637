#pragma once

#include <filesystem>
#include <string>

namespace harken {

// Hashes of a checkpoint's biases and LayerNorms, which bundles of every precision store exactly.
struct Fingerprint {
  std::string encoder;
  std::string whole;
};

Fingerprint read_fingerprint(const std::filesystem::path& bundle);

}  // namespace harken
