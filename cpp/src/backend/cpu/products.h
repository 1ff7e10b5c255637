#pragma once

#include <algorithm>

#include "backend/cpu/operators.h"
#include "kernels/linear.h"

namespace harken::onnx {

inline size_t padded(int columns) {
  return kernels::ceil_div(columns, kernels::kPanelColumns) * size_t{kernels::kPanelColumns};
}

// These read a graph's attributes.
const kernels::WeightFormat& weight_format(int number);
kernels::Activation activation_of(int number);

kernels::Palette read_palette(const OperatorCall& call, const kernels::Palette::Shape& shape);

// One matrix product: the layer, its residual and its output, checked against each other.
class ProductCall {
 public:
  // `layer` must have its format, shape and any palette set. The rest is read from `call`, and so
  // is the residual unless it is given.
  ProductCall(const OperatorCall& call, kernels::Linear layer, int rows,
              const float* residual = nullptr)
      : call_(call), layer_(layer), rows_(rows), residual_(residual) {
    const kernels::WeightFormat& format = *layer.format;
    const int depth = layer.depth;
    const int columns = layer.columns;
    require(columns > 0 && depth > 0 && depth <= kernels::kMaxDepth);
    require(depth % format.depth_step == 0 && (!layer.palette || format.weight_bytes == 1));
    if (!layer.palette) {
      layer_.weights = call.optional<std::byte>(1, padded(columns) * depth * format.weight_bytes);
      require(layer_.weights != nullptr);
    }
    layer_.scales = call.optional<float>(2, padded(columns));
    layer_.bias = call.optional<float>(3, columns);
    layer_.norm_gain = call.optional<float>(4, depth);
    layer_.norm_bias = call.optional<float>(5, depth);
    if (!residual) residual_ = call.optional<float>(6, static_cast<size_t>(rows) * columns);
    require((layer_.scales || !format.has_scales) && !layer_.norm_gain == !layer_.norm_bias);
    require(columns % 8 == 0 ||
            (!layer_.bias && layer_.activation == kernels::Activation::none && !residual_));
    output_ = call.output(rows, columns);
  }

  bool has_norm_or_residual() const { return layer_.norm_gain || residual_; }

  void run(const float* input, int first_row) const {
    run({{input, static_cast<size_t>(rows_) * layer_.depth}, rows_, 0, layer_.depth}, first_row);
  }

  // Leaves out the rows before `first_row`.
  void run(kernels::InputRows input, int first_row) const {
    const int first = std::min(first_row, rows_);
    input.count -= first;
    input.start += first * input.stride;
    const size_t skipped = static_cast<size_t>(first) * layer_.columns;
    kernels::apply(layer_, input, residual_ ? residual_ + skipped : nullptr, output_ + skipped,
                   kernels::best(), call_);
  }

 private:
  const OperatorCall& call_;
  kernels::Linear layer_;
  int rows_;
  const float* residual_;
  float* output_;
};

// The plain matrix products, which every family has.
Operators dense_operators();

}  // namespace harken::onnx
