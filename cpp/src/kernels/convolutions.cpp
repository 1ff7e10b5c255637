#include "kernels/convolutions.h"

#include <algorithm>
#include <array>

#include "kernels/scratch.h"

namespace harken::kernels {
namespace {

constexpr int kSide = 3;
constexpr int kTaskFrames = 16;

template <class Body>
void for_frame_ranges(int frames, const Workers& workers, Body body) {
  workers.for_each(ceil_div(frames, kTaskFrames), [&](int task) {
    body(task * kTaskFrames, std::min(frames, (task + 1) * kTaskFrames));
  });
}

void add_products(const float* values, const float* weights, int size, float* sums) {
  for (int i = 0; i < size; ++i) sums[i] += values[i] * weights[i];
}

// One output frame from three input frames, of which those outside the plane are null.
void halve_frame(const std::array<const float*, kSide>& frames, int bands, int channels,
                 const Filters& filters, float* output) {
  for (int band = 0; band < halved(bands); ++band, output += channels) {
    std::copy_n(filters.bias, channels, output);
    for (int tap = 0; tap < kSide * kSide; ++tap) {
      const float* frame = frames[tap / kSide];
      const int source = 2 * band - 1 + tap % kSide;
      if (frame == nullptr || source < 0 || source >= bands) continue;
      add_products(frame + source * channels, filters.weights + tap * channels, channels, output);
    }
  }
}

// One frame of the convolution that makes `channels` of one, with its ReLU.
void expand_frame(const Plane& input, int frame, const Filters& filters, int channels,
                  float* output) {
  for (int band = 0; band < halved(input.bands); ++band, output += channels) {
    std::array<float, kSide * kSide> patch{};
    for (int tap = 0; tap < kSide * kSide; ++tap) {
      const int row = 2 * frame - 1 + tap / kSide;
      const int column = 2 * band - 1 + tap % kSide;
      if (row < 0 || row >= input.frames || column < 0 || column >= input.bands) continue;
      patch[tap] = input.values[row * input.bands + column];
    }
    for (int first = 0; first < channels; first += kBlockDepth) {
      std::array<float, kBlockDepth> sums;
      std::copy_n(filters.bias + first, kBlockDepth, sums.begin());
      for (int tap = 0; tap < kSide * kSide; ++tap) {
        const float* weights = filters.weights + tap * channels + first;
        for (int i = 0; i < kBlockDepth; ++i) sums[i] += patch[tap] * weights[i];
      }
      for (int i = 0; i < kBlockDepth; ++i) output[first + i] = sums[i] > 0 ? sums[i] : 0;
    }
  }
}

}  // namespace

void halve_plane(const Plane& input, const Filters& filters, float* output,
                 const Workers& workers) {
  const size_t input_size = static_cast<size_t>(input.bands) * input.channels;
  const size_t output_size = static_cast<size_t>(halved(input.bands)) * input.channels;
  const auto frame_at = [&](int frame) {
    return frame >= 0 && frame < input.frames ? input.values + frame * input_size : nullptr;
  };
  for_frame_ranges(halved(input.frames), workers, [&](int first, int end) {
    for (int f = first; f < end; ++f) {
      halve_frame({frame_at(2 * f - 1), frame_at(2 * f), frame_at(2 * f + 1)}, input.bands,
                  input.channels, filters, output + f * output_size);
    }
  });
}

void quarter_plane(const Plane& input, const Filters& first, const Filters& second, int channels,
                   float* output, const Workers& workers) {
  const int bands = halved(input.bands);
  const size_t middle_size = static_cast<size_t>(bands) * channels;
  const size_t output_size = static_cast<size_t>(halved(bands)) * channels;
  for_frame_ranges(halved(halved(input.frames)), workers, [&](int start, int end) {
    thread_local Scratch scratch;
    auto* ring = scratch.reserve<float>(kSide * middle_size);
    const auto expand = [&](int frame) -> const float* {
      if (frame < 0 || frame >= halved(input.frames)) return nullptr;
      float* values = ring + frame % kSide * middle_size;
      expand_frame(input, frame, first, channels, values);
      return values;
    };
    std::array<const float*, kSide> frames{nullptr, nullptr, expand(2 * start - 1)};
    for (int f = start; f < end; ++f) {
      frames = {frames.back(), expand(2 * f), expand(2 * f + 1)};
      halve_frame(frames, bands, channels, second, output + f * output_size);
    }
  });
}

void convolve_frames(const Plane& input, const Filters& filters, int taps, int first, float* output,
                     const Kernels& kernels, const Workers& workers) {
  const size_t size = input.channels;
  for_frame_ranges(input.frames - first, workers, [&](int start, int end) {
    for (int row = start; row < end; ++row) {
      float* sums = output + row * size;
      std::copy_n(filters.bias, size, sums);
      for (int tap = 0; tap < taps; ++tap) {
        const int source = first + row + tap - taps / 2;
        if (source < 0 || source >= input.frames) continue;
        add_products(input.values + source * size, filters.weights + tap * size, input.channels,
                     sums);
      }
      kernels.finish_row(sums, input.channels, nullptr, Activation::silu, nullptr);
    }
  });
}

}  // namespace harken::kernels
