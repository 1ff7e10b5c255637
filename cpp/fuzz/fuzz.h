#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "../tests/fixtures.h"

// Aborts if an invariant is broken, which the fuzzer reports as a crash.
inline void expect(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", promise);
  std::abort();
}

// The fuzzer's input, consumed from the front. Past its end it gives zeros.
class Input {
 public:
  Input(const uint8_t* data, size_t size) : rest_(reinterpret_cast<const char*>(data), size) {}

  bool ended() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::string_view take(size_t count) {
    const std::string_view part = rest_.substr(0, count);
    rest_.remove_prefix(part.size());
    return part;
  }
  uint8_t byte() { return ended() ? 0 : take(1).front(); }
  // Up to the next zero.
  std::string text() {
    std::string part(take(rest_.find('\0')));
    byte();
    return part;
  }

 private:
  std::string_view rest_;
};

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
