#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace harken {

// SHA-256, as FIPS 180-4 defines it.
class Sha256 {
 public:
  Sha256();
  void add(std::string_view bytes);
  // In lower-case hexadecimal. Nothing can be added after it.
  std::string finish();

 private:
  std::array<uint32_t, 8> state_{};
  std::string partial_;  // less than a block
  uint64_t size_ = 0;
};

}  // namespace harken
