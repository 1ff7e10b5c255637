#pragma once

// What the Conformer's attention and convolutions ask of an instruction set, besides products.
// All sizes are multiples of kBlockDepth.

#include <cstddef>

#include "kernels/product.h"

namespace harken::kernels {

constexpr int kPatchTaps = 9;  // 3 x 3

// Weights are taps x channels.
struct Filters {
  const float* weights;
  const float* bias;
};

// One tap of a convolution that treats each channel by itself.
struct Tap {
  const float* values;
  const float* weights;
};

struct ConformerKernels {
  // output = values * sigmoid(gates)
  void (*gate)(const float* values, const float* gates, int size, float* output);
  // In place.
  void (*softmax)(float* scores, int size);
  // output = activation(bias + the sum of each tap's values times its weights)
  void (*add_taps)(const Tap* taps, int count, const float* bias, int size, Activation activation,
                   float* output);
  // Turns each patch of kPatchTaps values into `channels`, with a ReLU.
  void (*expand_patches)(const float* patches, int count, const Filters& filters, int channels,
                         float* output);
  void (*average_rows)(const float* rows, int stride, int count, int size, float* mean);
  // Makes an fp32 panel whose columns are `count` rows, each less `offset`. It repeats the last.
  void (*transpose_panel)(const float* rows, int stride, int count, const float* offset, int depth,
                          float* panel);
  // Turns an fp32 panel, which it overwrites, into one of formats/rotated_int8.h.
  void (*quantise_panel)(float* panel, int depth, std::byte* weights, float* scales);
};

extern const ConformerKernels kPortableConformer;

}  // namespace harken::kernels
