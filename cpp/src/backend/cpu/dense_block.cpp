#include "backend/cpu/dense_block.h"

#include <algorithm>
#include <array>
#include <span>

#include "kernels/formats/rotated_int8.h"
#include "kernels/kernels.h"
#include "kernels/linear.h"
#include "kernels/scratch.h"

namespace harken::onnx {
namespace {

using kernels::Activation;
using kernels::Linear;

constexpr int kGrowth = 32;  // the channels that each layer adds
constexpr int kBottleneck = 128;
constexpr int kSqueezed = 64;
constexpr int kTaps = 3;

int whole_rotations(int depth) {
  return kernels::ceil_div(depth, kernels::kRotationSize) * kernels::kRotationSize;
}

// A batch normalisation and ReLU of the first `channels`, then a product.
struct NormalisedLinear {
  int channels;
  const float* gain;
  const float* shift;
  Linear linear;
};

struct DenseLayer {
  NormalisedLinear bottleneck;
  Linear squeeze;
  Linear excite;
  Linear local;
};

struct BlockWeights {
  std::vector<DenseLayer> layers;
  NormalisedLinear transition;
};

// Hands out consecutive parts of the operator's two constants. Without those it only counts.
struct WeightReader {
  const std::byte* bytes = nullptr;
  const float* floats = nullptr;
  size_t bytes_read = 0;
  size_t floats_read = 0;

  const float* vector(int size) {
    floats_read += size;
    return floats ? floats + floats_read - size : nullptr;
  }

  Linear linear(int depth, int columns, Activation activation) {
    const Linear layer{.format = &kernels::kRotatedInt8,
                       .depth = whole_rotations(depth),
                       .columns = columns,
                       .weights = bytes ? bytes + bytes_read : nullptr,
                       .scales = vector(columns),
                       .bias = vector(columns),
                       .activation = activation};
    bytes_read += static_cast<size_t>(layer.depth) * columns;
    return layer;
  }

  NormalisedLinear normalised(int channels, int columns, Activation activation) {
    return {channels, vector(channels), vector(channels), linear(channels, columns, activation)};
  }

  BlockWeights block(int channels, int layers) {
    BlockWeights weights;
    for (int layer = 0; layer < layers; ++layer, channels += kGrowth) {
      weights.layers.push_back({normalised(channels, kBottleneck, Activation::relu),
                                linear(kBottleneck, kSqueezed, Activation::relu),
                                linear(kSqueezed, kGrowth, Activation::none),
                                linear(kTaps * kBottleneck, kGrowth, Activation::none)});
    }
    weights.transition = normalised(channels, channels / 2, Activation::none);
    return weights;
  }
};

// One excerpt's frames on one thread, so that they stay in its cache through all the layers.
class ExcerptPass {
 public:
  ExcerptPass(const BlockWeights& weights, int frames, int dilation)
      : weights_(weights),
        frames_(frames),
        dilation_(dilation),
        width_(weights.transition.channels) {
    thread_local std::array<kernels::Scratch, 4> scratch;
    const auto rows = static_cast<size_t>(frames);
    features_ = scratch[0].reserve<float>(rows * width_);
    input_ =
        scratch[1].reserve<float>(rows * std::max(whole_rotations(width_), kTaps * kBottleneck));
    narrow_ = scratch[2].reserve<float>(rows * kBottleneck);
    grown_ = scratch[3].reserve<float>(rows * kGrowth);
  }

  void run(const float* input, int channels, float* output) const {
    for (int frame = 0; frame < frames_; ++frame) {
      std::copy_n(input + frame * channels, channels, features_ + frame * width_);
    }
    for (const DenseLayer& layer : weights_.layers) grow(layer);
    apply(weights_.transition, output);
  }

 private:
  static void apply(const Linear& layer, const float* input, int rows, float* output) {
    kernels::apply(layer, input, rows, nullptr, output, kernels::best(), kernels::CallingThread());
  }

  void apply(const NormalisedLinear& layer, float* output) const {
    const auto [channels, gain, shift, linear] = layer;
    for (int frame = 0; frame < frames_; ++frame) {
      const float* from = features_ + frame * width_;
      float* to = input_ + frame * linear.depth;
      for (int i = 0; i < channels; ++i) to[i] = std::max(from[i] * gain[i] + shift[i], 0.0F);
      std::fill(to + channels, to + linear.depth, 0.0F);
    }
    apply(linear, input_, frames_, output);
  }

  // A weight for each new channel, from the mean over the excerpt.
  std::array<float, kGrowth> mask_of(const DenseLayer& layer) const {
    std::array<float, kBottleneck> mean{};
    for (int frame = 0; frame < frames_; ++frame) {
      for (int i = 0; i < kBottleneck; ++i) mean[i] += narrow_[frame * kBottleneck + i];
    }
    for (float& value : mean) value /= static_cast<float>(frames_);
    std::array<float, kernels::kRotationSize> squeezed{};
    std::array<float, kGrowth> mask;
    apply(layer.squeeze, mean.data(), 1, squeezed.data());
    apply(layer.excite, squeezed.data(), 1, mask.data());
    std::ranges::transform(mask, mask.begin(), kernels::sigmoid);
    return mask;
  }

  void grow(const DenseLayer& layer) const {
    apply(layer.bottleneck, narrow_);
    for (int frame = 0; frame < frames_; ++frame) {
      for (int tap = 0; tap < kTaps; ++tap) {
        const int source = frame + (tap - 1) * dilation_;
        float* to = input_ + (frame * kTaps + tap) * kBottleneck;
        if (source < 0 || source >= frames_) {
          std::fill_n(to, kBottleneck, 0.0F);
        } else {
          std::copy_n(narrow_ + source * kBottleneck, kBottleneck, to);
        }
      }
    }
    apply(layer.local, input_, frames_, grown_);
    const std::array<float, kGrowth> mask = mask_of(layer);
    for (int frame = 0; frame < frames_; ++frame) {
      float* to = features_ + frame * width_ + layer.bottleneck.channels;
      for (int i = 0; i < kGrowth; ++i) to[i] = grown_[frame * kGrowth + i] * mask[i];
    }
  }

  const BlockWeights& weights_;
  int frames_;
  int dilation_;
  int width_;
  float* features_;
  float* input_;  // of the next product
  float* narrow_;
  float* grown_;
};

void dense_block(const OperatorCall& call, const Attributes& attributes, Pass& /*pass*/) {
  const int channels = attributes[0];
  const int layers = attributes[1];
  const int dilation = attributes[2];
  const OperatorCall::Matrix input = call.matrix(0);
  require(channels > 0 && channels % kGrowth == 0 && input.columns % channels == 0);
  require(layers > 0 && layers <= (kernels::kMaxDepth - channels) / kGrowth);
  const int frames = input.columns / channels;
  require(frames > 0 && dilation > 0 && dilation <= kernels::kMaxDepth);

  WeightReader sizes;
  sizes.block(channels, layers);
  WeightReader reader{call.optional<std::byte>(1, sizes.bytes_read),
                      call.optional<float>(2, sizes.floats_read)};
  require(reader.bytes && reader.floats);
  const BlockWeights weights = reader.block(channels, layers);
  const int columns = frames * weights.transition.linear.columns;
  float* output = call.output(input.rows, columns);
  for (const DenseLayer& layer : weights.layers) {
    call.note(kernels::work_of(layer.bottleneck.linear, input.rows * frames));
    call.note(kernels::work_of(layer.local, input.rows * frames));
  }
  call.note(kernels::work_of(weights.transition.linear, input.rows * frames));
  call.for_each(input.rows, [&](size_t row) {
    ExcerptPass(weights, frames, dilation)
        .run(input.values + row * input.columns, channels, output + row * columns);
  });
}

}  // namespace

Operators dense_block_operators() {
  return {{"DenseBlock", 3, {"channels", "layers", "dilation"}, dense_block}};
}

}  // namespace harken::onnx
