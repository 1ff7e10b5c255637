#include <algorithm>
#include <optional>

#include "backend/cpu/operator_bodies.h"
#include "kernels/formats/floats.h"
#include "kernels/formats/grouped_int8.h"
#include "kernels/formats/rotated_int8.h"
#include "kernels/linear.h"
#include "kernels/rescoring.h"

namespace harken::onnx {
namespace {

size_t padded(int columns) {
  return kernels::ceil_div(columns, kernels::kPanelColumns) * size_t{kernels::kPanelColumns};
}

kernels::Palette read_palette(const OperatorCall& call, const kernels::Palette::Shape& shape) {
  require(shape.is_valid());
  const auto* data = call.optional<std::byte>(1, shape.bytes());
  require(data != nullptr);
  return {shape, data};
}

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

kernels::Activation activation_of(int number) {
  require(number >= 0 && number <= static_cast<int>(kernels::Activation::relu));
  return static_cast<kernels::Activation>(number);
}

void start_cross_keys(WhisperPass& pass, const float* states) {
  pass.at_cross_keys = true;
  pass.is_skipping = false;
  pass.stage->switch_to("cross_keys");
  const std::span<float> kept = pass.window->states();
  if (kept.empty()) return;
  const size_t width = pass.architecture.width;
  const size_t first = pass.first_row * width;
  std::copy(states + first, states + pass.window->rows() * width, kept.begin() + first);
}

// The second convolution's residual is the table of positions. With a sample, the graph gives the
// whole table, and this picks each row's own. Empty without a sample.
std::vector<float> sampled_positions(const OperatorCall& call, const WhisperPass& pass) {
  const EncodedWindow& window = *pass.window;
  if (window.rows() == window.frames()) return {};
  const size_t width = pass.architecture.width;
  const auto* table = call.optional<float>(6, kWindowFrames * width);
  require(table != nullptr);
  std::vector<float> rows(window.rows() * width);
  for (int row = pass.first_row; row < window.rows(); ++row) {
    std::copy_n(table + window.position_of(row) * width, width, &rows[row * width]);
  }
  return rows;
}

// Graphs of formats 1 and 2 have no EncoderOutput operator. There, the encoder's output is
// recognised as the input of the only products that have neither a LayerNorm nor a residual.
void run_legacy_product(const OperatorCall& call, kernels::Linear layer, WhisperPass& pass) {
  auto [input, rows, depth] = call.matrix(0);
  layer.depth = depth;
  const ProductCall product(call, layer, rows);
  if (pass.window && !product.has_norm_or_residual()) {
    require(rows == pass.window->rows() && depth == pass.architecture.width);
    if (!pass.known_states.empty()) input = pass.known_states.data();
    if (!pass.at_cross_keys) start_cross_keys(pass, input);
  }
  if (!pass.is_skipping) product.run(input, pass.first_row);
}

void embed(const OperatorCall& call, const kernels::Palette::Shape& shape, bool is_rotated,
           const WhisperPass& pass) {
  const kernels::Palette palette = read_palette(call, shape);
  const auto* scales = call.optional<float>(2, padded(shape.columns));
  const auto [positions, rows, width] = call.matrix(0);
  require(scales && rows == std::ssize(pass.rows) && width == shape.depth);
  float* output = call.output(rows, width);
  for (const StepRow& row : pass.rows) {
    require(row.token >= 0 && row.token < shape.columns);
    palette.read_column(row.token, scales[row.token], kernels::best(), output);
    if (is_rotated) kernels::undo_rotation(output, width);
    kernels::best().finish_row(output, width, positions + (&row - pass.rows.data()) * width,
                               kernels::Activation::none, nullptr);
    output += width;
  }
}

}  // namespace

const kernels::WeightFormat& weight_format(int number) {
  static constexpr std::array kFormats{&kernels::kFp32, &kernels::kFp16, &kernels::kGroupedInt8,
                                       &kernels::kRotatedInt8};
  require(number >= 0 && number < std::ssize(kFormats));
  return *kFormats[number];
}

void dense(const OperatorCall& call, const Attributes& attributes, Pass& pass) {
  const auto [columns, format, palette_bits, activation] = attributes;
  const auto [input, rows, depth] = call.matrix(0);
  std::optional<kernels::Palette> palette;
  if (palette_bits != 0) palette = read_palette(call, {depth, columns, palette_bits, 0});
  const ProductCall product(call,
                            {.format = &weight_format(format),
                             .depth = depth,
                             .columns = columns,
                             .activation = activation_of(activation),
                             .palette = palette ? &*palette : nullptr},
                            rows);
  if (!pass.is_skipping) product.run(input, pass.first_row);
}

void rescore(const OperatorCall& call, const Attributes& attributes, Pass& /*pass*/) {
  const int columns = attributes[0];
  const auto [input, rows, depth] = call.matrix(0);
  const OperatorCall::Matrix rough = call.matrix(4);
  require(depth > 0 && depth <= kernels::kMaxDepth && depth % kernels::kRotationSize == 0);
  require(rough.rows == rows && rough.columns > 0 && rough.columns < columns &&
          rough.columns % kernels::kPanelColumns == 0);
  const kernels::Rescoring job{
      .layer = {.format = &kernels::kRotatedInt8,
                .depth = depth,
                .columns = columns,
                .weights = call.optional<std::byte>(1, padded(columns) * depth),
                .scales = call.optional<float>(2, padded(columns))},
      .rough_columns = rough.columns,
      .mean = call.optional<float>(3, depth),
  };
  require(job.layer.weights && job.layer.scales && job.mean);
  kernels::rescore(job, input, rows, rough.values, call.output(rows, columns), kernels::best(),
                   call);
}

// Runs the convolution as a matrix product: three adjacent input rows form one row of the product,
// whose depth is padded with zero weights.
void convolution(const OperatorCall& call, const Attributes& attributes, WhisperPass& pass) {
  const kernels::WeightFormat& format = weight_format(attributes[1]);
  const int stride = attributes[2];
  const auto [input, input_rows, channels] = call.matrix(0);
  require(pass.window && (stride == 1 || stride == 2) && channels <= kernels::kMaxDepth);
  const int rows = stride == 1 ? input_rows : pass.window->rows();
  require(stride == 1 || attributes[0] == pass.architecture.width);
  const auto positions = stride == 1 ? std::vector<float>() : sampled_positions(call, pass);
  const int depth = kernels::ceil_div(3 * channels, format.depth_step) * format.depth_step;
  const ProductCall product(call,
                            {.format = &format,
                             .depth = depth,
                             .columns = attributes[0],
                             .activation = kernels::Activation::gelu},
                            rows, positions.empty() ? nullptr : positions.data());
  if (pass.is_skipping) return;
  // Row r of the second convolution reads the first one's output from row 2r - 1 on.
  const int first = stride == 1 ? std::max(0, 2 * pass.first_row - 1) : pass.first_row;
  const std::span values(input, static_cast<size_t>(input_rows) * channels);
  product.run({values, rows, -channels, stride * channels}, first);
}

void encoder_output(const OperatorCall& call, const Attributes& /*attributes*/, WhisperPass& pass) {
  const OperatorCall::Matrix input = call.matrix(0);
  const size_t width = pass.architecture.width;
  require(pass.window && input.rows == pass.window->rows());
  const auto* gain = call.optional<float>(2, width);
  const auto* bias = call.optional<float>(3, width);
  require(gain && bias && input.columns == pass.architecture.width);
  float* output = call.output(input.rows, input.columns);
  if (pass.known_states.empty()) {
    const int rows = input.rows - pass.first_row;
    call.for_each(call.count(), [&](int part) {
      const int end = pass.first_row + kernels::part_start(rows, call.count(), part + 1);
      for (int r = pass.first_row + kernels::part_start(rows, call.count(), part); r < end; ++r) {
        kernels::best().layer_norm(input.values + r * width, gain, bias, input.columns,
                                   output + r * width);
      }
    });
  } else {
    std::copy_n(pass.known_states.data(), input.rows * width, output);
  }
  start_cross_keys(pass, output);
}

void rotated_embedding(const OperatorCall& call, const Attributes& attributes, WhisperPass& pass) {
  require(pass.architecture.width % kernels::kRotationSize == 0);
  embed(call, {pass.architecture.width, attributes[0], attributes[1], 0}, true, pass);
}

void palette_embedding(const OperatorCall& call, const Attributes& attributes, WhisperPass& pass) {
  embed(call, {pass.architecture.width, attributes[0], attributes[1], attributes[2]}, false, pass);
}

void linear(const OperatorCall& call, const Attributes& attributes, WhisperPass& pass) {
  const int size = attributes[1];
  require(size == 1 || size == 2 || size == 4);
  const auto& format = size == 1   ? kernels::kGroupedInt8
                       : size == 2 ? kernels::kFp16
                                   : kernels::kFp32;
  run_legacy_product(
      call,
      {.format = &format, .columns = attributes[0], .activation = activation_of(attributes[2])},
      pass);
}

void palette_linear(const OperatorCall& call, const Attributes& attributes, WhisperPass& pass) {
  const auto [columns, bits, outliers, gelu] = attributes;
  const kernels::Palette palette =
      read_palette(call, {call.matrix(0).columns, columns, bits, outliers});
  run_legacy_product(call,
                     {.format = &kernels::kGroupedInt8,
                      .columns = columns,
                      .activation = activation_of(gelu),
                      .palette = &palette},
                     pass);
}

}  // namespace harken::onnx
