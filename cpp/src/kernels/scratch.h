#pragma once

#include <cstddef>
#include <vector>

namespace harken::kernels {

// Memory that starts on a cache line and only grows, so that a step allocates nothing.
class Scratch {
 public:
  static constexpr size_t kLine = 64;

  static constexpr size_t whole_lines(size_t bytes) { return (bytes + kLine - 1) / kLine * kLine; }

  // Invalidates the pointer that an earlier call returned.
  template <class T = std::byte>
  T* reserve(size_t count) {
    const size_t lines = whole_lines(count * sizeof(T)) / kLine;
    if (lines_.size() < lines) lines_ = std::vector<Line>(lines);
    return reinterpret_cast<T*>(lines_.data());
  }

 private:
  struct alignas(kLine) Line {
    std::byte bytes[kLine];
  };

  std::vector<Line> lines_;
};

}  // namespace harken::kernels
