#include "kernels/convolutions.h"

#include <algorithm>
#include <array>
#include <vector>

#include "kernels/scratch.h"

namespace harken::kernels {
namespace {

constexpr int kSide = 3;

template <class Body>
void for_frame_ranges(int frames, const Workers& workers, Body body) {
  const int parts = std::min(frames, 2 * workers.count());
  workers.for_each(parts, [&](int part) {
    body(part_start(frames, parts, part), part_start(frames, parts, part + 1));
  });
}

// One output frame from three input frames, of which those outside the plane are null.
void halve_frame(const std::array<const float*, kSide>& frames, int bands, int channels,
                 const Filters& filters, float* output, const Kernels& kernels) {
  for (int band = 0; band < halved(bands); ++band, output += channels) {
    std::array<Tap, kPatchTaps> taps;
    int count = 0;
    for (int tap = 0; tap < kPatchTaps; ++tap) {
      const float* frame = frames[tap / kSide];
      const int source = 2 * band - 1 + tap % kSide;
      if (frame == nullptr || source < 0 || source >= bands) continue;
      taps[count++] = {frame + source * channels, filters.weights + tap * channels};
    }
    kernels.conformer.add_taps(taps.data(), count, filters.bias, channels, Activation::none,
                               output);
  }
}

// What each band of a frame reads at a stride of 2, in a plane with one channel.
void read_patches(const Plane& input, int frame, float* patches) {
  for (int band = 0; band < halved(input.bands); ++band) {
    for (int row = 2 * frame - 1; row <= 2 * frame + 1; ++row) {
      for (int column = 2 * band - 1; column <= 2 * band + 1; ++column) {
        const bool is_inside =
            row >= 0 && row < input.frames && column >= 0 && column < input.bands;
        *patches++ = is_inside ? input.values[row * input.bands + column] : 0;
      }
    }
  }
}

}  // namespace

void halve_plane(const Plane& input, const Filters& filters, float* output, const Kernels& kernels,
                 const Workers& workers) {
  const size_t input_size = static_cast<size_t>(input.bands) * input.channels;
  const size_t output_size = static_cast<size_t>(halved(input.bands)) * input.channels;
  const auto frame_at = [&](int frame) {
    return frame >= 0 && frame < input.frames ? input.values + frame * input_size : nullptr;
  };
  for_frame_ranges(halved(input.frames), workers, [&](int first, int end) {
    for (int f = first; f < end; ++f) {
      halve_frame({frame_at(2 * f - 1), frame_at(2 * f), frame_at(2 * f + 1)}, input.bands,
                  input.channels, filters, output + f * output_size, kernels);
    }
  });
}

void quarter_plane(const Plane& input, const Filters& first, const Filters& second, int channels,
                   float* output, const Kernels& kernels, const Workers& workers) {
  const int bands = halved(input.bands);
  const size_t middle_size = static_cast<size_t>(bands) * channels;
  const size_t output_size = static_cast<size_t>(halved(bands)) * channels;
  for_frame_ranges(halved(halved(input.frames)), workers, [&](int start, int end) {
    thread_local Scratch scratch;
    auto* ring = scratch.reserve<float>(kSide * middle_size + bands * kPatchTaps);
    float* patches = ring + kSide * middle_size;
    const auto expand = [&](int frame) -> const float* {
      if (frame < 0 || frame >= halved(input.frames)) return nullptr;
      float* values = ring + frame % kSide * middle_size;
      read_patches(input, frame, patches);
      kernels.conformer.expand_patches(patches, bands, first, channels, values);
      return values;
    };
    std::array<const float*, kSide> frames{nullptr, nullptr, expand(2 * start - 1)};
    for (int f = start; f < end; ++f) {
      frames = {frames.back(), expand(2 * f), expand(2 * f + 1)};
      halve_frame(frames, bands, channels, second, output + f * output_size, kernels);
    }
  });
}

void convolve_frames(const Plane& input, const Filters& filters, int taps, int first, float* output,
                     const Kernels& kernels, const Workers& workers) {
  const size_t size = input.channels;
  for_frame_ranges(input.frames - first, workers, [&](int start, int end) {
    std::vector<Tap> inside;
    for (int row = start; row < end; ++row) {
      inside.clear();
      for (int tap = 0; tap < taps; ++tap) {
        const int source = first + row + tap - taps / 2;
        if (source < 0 || source >= input.frames) continue;
        inside.push_back({input.values + source * size, filters.weights + tap * size});
      }
      kernels.conformer.add_taps(inside.data(), static_cast<int>(inside.size()), filters.bias,
                                 input.channels, Activation::silu, output + row * size);
    }
  });
}

}  // namespace harken::kernels
