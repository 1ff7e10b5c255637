#pragma once

// The Conformer's convolutions that treat each channel by itself. Channels lie innermost.
// What lies outside the input counts as zero.

#include "kernels/kernels.h"
#include "kernels/workers.h"

namespace harken::kernels {

// A plane of frames x bands, each with `channels` values.
struct Plane {
  const float* values;
  int frames;
  int bands;
  int channels;
};

constexpr int halved(int size) { return (size + 1) / 2; }

// A 3 x 3 convolution at a stride of 2. `output` is halved(frames) x halved(bands) x channels.
void halve_plane(const Plane& input, const Filters& filters, float* output, const Kernels& kernels,
                 const Workers& workers);

// Two such convolutions, with a ReLU between them. The first turns the one channel of `input` into
// `channels`. Its output would take 100 MB for 30 s, so only three frames of it exist at a time.
void quarter_plane(const Plane& input, const Filters& first, const Filters& second, int channels,
                   float* output, const Kernels& kernels, const Workers& workers);

// SiLU of a centred convolution along the frames of a plane with one band, from frame `first` on.
void convolve_frames(const Plane& input, const Filters& filters, int taps, int first, float* output,
                     const Kernels& kernels, const Workers& workers);

}  // namespace harken::kernels
