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

Point operator+(Point a, const Point& b) {
  for (int lane = 0; lane < kLanes; ++lane) {
    a.real[lane] += b.real[lane];
    a.imaginary[lane] += b.imaginary[lane];
  }
  return a;
}

Point operator-(Point a, const Point& b) {
  for (int lane = 0; lane < kLanes; ++lane) {
    a.real[lane] -= b.real[lane];
    a.imaginary[lane] -= b.imaginary[lane];
  }
  return a;
}

// Times cosine + i sine.
Point turned(const Point& a, float cosine, float sine) {
  Point result;
  for (int lane = 0; lane < kLanes; ++lane) {
    result.real[lane] = a.real[lane] * cosine - a.imaginary[lane] * sine;
    result.imaginary[lane] = a.real[lane] * sine + a.imaginary[lane] * cosine;
  }
  return result;
}

}  // namespace

PowerSpectrum::PowerSpectrum(int size) : size_(size), cosines_(size), sines_(size) {
  int rest = size;
  for (; rest % 4 == 0; rest /= 4) radices_.push_back(4);
  for (int radix = 2; rest > 1; ++radix) {
    for (; rest % radix == 0; rest /= radix) radices_.push_back(radix);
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
      const auto turn = [this](const Point& point, int angle) {
        return turned(point, cosines_[angle], sines_[angle]);
      };
      for (int k = 0; k < (radix == 4 ? done : done * radix); ++k) {
        const Point* parts = &from[(k % done) * radix * stride];
        const int angle = k * stride;
        for (int s = 0; s < stride; ++s, ++parts) {
          Point* sums = &to[angle + s];
          if (radix == 4) {  // its four sums share most of their terms
            const Point second = turn(parts[stride], angle);
            const Point third = turn(parts[2 * stride], 2 * angle);
            const Point fourth = turn(parts[3 * stride], 3 * angle);
            const Point odd = turned(second - fourth, 0, -1);
            sums[0] = (*parts + third) + (second + fourth);
            sums[size_ / 4] = (*parts - third) + odd;
            sums[size_ / 2] = (*parts + third) - (second + fourth);
            sums[size_ / 4 * 3] = (*parts - third) - odd;
            continue;
          }
          Point sum = *parts;
          for (int r = 1, total = angle; r < radix; ++r, total += angle) {
            if (total >= size_) total -= size_;
            sum = sum + turn(parts[r * stride], total);
          }
          *sums = sum;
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
