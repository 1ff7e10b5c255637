#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "backend/cpu/operators.h"
#include "families/parakeet/shape.h"

namespace harken::onnx {

// What each Conformer layer needs of earlier frames in order to encode later ones. It has room for
// a whole window, but only the pages that are written take memory.
class ConformerCache {
 public:
  explicit ConformerCache(const TransducerShape& shape)
      : width_(shape.width),
        layers_(shape.encoder_layers),
        plane_(static_cast<size_t>(shape.max_frames()) * shape.width),
        values_(new float[3 * plane_ * shape.encoder_layers]) {}

  // frames x (2 * width)
  float* keys_and_values(int layer) { return &values_[3 * plane_ * layer]; }
  // frames x width
  float* convolution_inputs(int layer) { return keys_and_values(layer) + 2 * plane_; }

  // Moves `count` frames, from `first` on, to the start.
  void keep(int first, int count) {
    for (int layer = 0; layer < layers_; ++layer) {
      std::shift_left(keys_and_values(layer), keys_and_values(layer) + 2 * width_ * (first + count),
                      2 * width_ * first);
      std::shift_left(convolution_inputs(layer),
                      convolution_inputs(layer) + width_ * (first + count), width_ * first);
    }
  }

 private:
  int width_;
  int layers_;
  size_t plane_;
  std::unique_ptr<float[]> values_;
};

// The graph's rows are the frames of several windows, one after another. Or they are those of one
// window from `reused` on, and the cache has the frames before them.
struct ConformerPass final : Pass {
  ConformerPass(const TransducerShape& shape, int threads, const YieldPoint& yield)
      : Pass(threads, yield), shape(shape) {}

  const TransducerShape& shape;
  // Each window's frames, which the subsampling halves as it goes. Not used for a single window.
  std::vector<int> lengths;
  ConformerCache* cache = nullptr;  // null if no later pass will reuse this one
  int reused = 0;
};

OrtCustomOpDomain* conformer_domain();

}  // namespace harken::onnx
