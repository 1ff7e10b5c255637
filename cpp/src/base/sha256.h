#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace harken {

// SHA-256, as FIPS 180-4 defines it.
class Sha256 {
 public:
  // Uses the CPU's SHA instructions if it has them, unless `portable`.
  explicit Sha256(bool portable = false);
  void add(std::string_view bytes);
  // Returns the digest in lower-case hexadecimal. Nothing can be added afterwards.
  std::string finish();

 private:
  using State = std::array<uint32_t, 8>;

  void (*compress_)(State& state, const char* block);
  State state_;
  std::string partial_;  // less than a block
  uint64_t size_ = 0;
};

}  // namespace harken
