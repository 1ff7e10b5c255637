#include "kernels/conformer.h"

#include <algorithm>
#include <cmath>

#include "kernels/formats/rotated_int8.h"

namespace harken::kernels {
namespace {

void gate(const float* values, const float* gates, int size, float* output) {
  for (int i = 0; i < size; ++i) output[i] = values[i] * sigmoid(gates[i]);
}

void softmax(float* scores, int size) {
  const float peak = *std::max_element(scores, scores + size);
  double total = 0;
  for (int i = 0; i < size; ++i) total += scores[i] = std::exp(scores[i] - peak);
  for (int i = 0; i < size; ++i) scores[i] /= static_cast<float>(total);
}

void add_taps(const Tap* taps, int count, const float* bias, int size, Activation activation,
              float* output) {
  std::copy_n(bias, size, output);
  for (int tap = 0; tap < count; ++tap) {
    for (int i = 0; i < size; ++i) output[i] += taps[tap].values[i] * taps[tap].weights[i];
  }
  for (int i = 0; i < size; ++i) output[i] = activate(output[i], activation);
}

void expand_patches(const float* patches, int count, const Filters& filters, int channels,
                    float* output) {
  for (int patch = 0; patch < count; ++patch, patches += kPatchTaps, output += channels) {
    std::copy_n(filters.bias, channels, output);
    for (int tap = 0; tap < kPatchTaps; ++tap) {
      const float* weights = filters.weights + tap * channels;
      for (int i = 0; i < channels; ++i) output[i] += patches[tap] * weights[i];
    }
    for (int i = 0; i < channels; ++i) output[i] = std::max(output[i], 0.0F);
  }
}

void average_rows(const float* rows, int stride, int count, int size, float* mean) {
  std::fill_n(mean, size, 0.0F);
  for (int row = 0; row < count; ++row, rows += stride) {
    for (int i = 0; i < size; ++i) mean[i] += rows[i] / static_cast<float>(count);
  }
}

void transpose_panel(const float* rows, int stride, int count, const float* offset, int depth,
                     float* panel) {
  for (int column = 0; column < kPanelColumns; ++column) {
    const float* row = rows + std::min(column, count - 1) * stride;
    for (int k = 0; k < depth; ++k) panel[k * kPanelColumns + column] = row[k] - offset[k];
  }
}

}  // namespace

constinit const ConformerKernels kPortableConformer{
    gate, softmax, add_taps, expand_patches, average_rows, transpose_panel, quantise_rotated_panel};

}  // namespace harken::kernels
