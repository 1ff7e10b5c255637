#include "audio/fft.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace harken {
namespace {

// Many frames go through the transform side by side, so that any compiler vectorises it. Each lane
// carries two real frames, as its real and imaginary part.
constexpr int kLanes = 8;

struct Point {
  std::array<float, kLanes> real{};
  std::array<float, kLanes> imaginary{};
};

}  // namespace

PowerSpectrum::PowerSpectrum(int size) : size_(size), cosines_(size), sines_(size) {
  for (int rest = size, radix = 2; rest > 1;) {
    if (rest % radix != 0) {
      ++radix;
      continue;
    }
    radices_.push_back(radix);
    rest /= radix;
  }
  for (int i = 0; i < size; ++i) {
    cosines_[i] = static_cast<float>(std::cos(2 * std::numbers::pi * i / size));
    sines_[i] = static_cast<float>(-std::sin(2 * std::numbers::pi * i / size));
  }
}

void PowerSpectrum::compute(const float* frames, int count, float* power) const {
  const int bins = size_ / 2 + 1;
  std::vector<Point> from(size_);
  std::vector<Point> to(size_);
  for (int first = 0; first < count; first += 2 * kLanes) {
    const int group = std::min(2 * kLanes, count - first);
    std::ranges::fill(from, Point{});
    for (int f = 0; f < group; ++f) {
      const float* frame = frames + static_cast<size_t>(first + f) * size_;
      for (int i = 0; i < size_; ++i) (f % 2 ? from[i].imaginary : from[i].real)[f / 2] = frame[i];
    }

    // Stockham's algorithm: each pass joins `radix` transforms of `done` points into one.
    int done = 1;
    for (const int radix : radices_) {
      const int stride = size_ / (done * radix);
      for (int k = 0; k < done * radix; ++k) {
        const Point* parts = &from[(k % done) * radix * stride];
        for (int s = 0; s < stride; ++s) {
          Point sum = parts[s];
          int angle = 0;
          for (int r = 1; r < radix; ++r) {
            angle += k * stride;
            if (angle >= size_) angle -= size_;
            const float cosine = cosines_[angle];
            const float sine = sines_[angle];
            const Point& part = parts[r * stride + s];
            for (int lane = 0; lane < kLanes; ++lane) {
              sum.real[lane] += part.real[lane] * cosine - part.imaginary[lane] * sine;
              sum.imaginary[lane] += part.real[lane] * sine + part.imaginary[lane] * cosine;
            }
          }
          to[k * stride + s] = sum;
        }
      }
      done *= radix;
      from.swap(to);
    }

    // A real frame's spectrum is symmetric, which separates the two frames of a lane.
    for (int f = 0; f < group; ++f) {
      const float sign = f % 2 ? -1.0F : 1.0F;
      float* out = power + static_cast<size_t>(first + f) * bins;
      for (int k = 0; k < bins; ++k) {
        const Point& mirror = from[k == 0 ? 0 : size_ - k];
        const float a = from[k].real[f / 2] + sign * mirror.real[f / 2];
        const float b = from[k].imaginary[f / 2] - sign * mirror.imaginary[f / 2];
        out[k] = 0.25F * (a * a + b * b);
      }
    }
  }
}

}  // namespace harken
