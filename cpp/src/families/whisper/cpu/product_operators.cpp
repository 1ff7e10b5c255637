#include "families/whisper/cpu/operators.h"
#include "kernels/formats/rotated_int8.h"
#include "kernels/rescoring.h"

namespace harken::onnx {
namespace {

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

void refine(const OperatorCall& call, const Attributes& attributes, Pass& /*pass*/) {
  const OperatorCall::Matrix rough = call.matrix(4);
  const kernels::Palette palette =
      read_palette(call, {call.matrix(0).columns, rough.columns, attributes[1], 0});
  rescore(call, {.columns = rough.columns, .palette = &palette}, attributes[0]);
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

}  // namespace

void rescore(const OperatorCall& call, kernels::Linear layer, int text_columns) {
  const auto [input, rows, depth] = call.matrix(0);
  const OperatorCall::Matrix rough = call.matrix(4);
  require(depth > 0 && depth <= kernels::kMaxDepth && depth % kernels::kRotationSize == 0);
  require(rough.rows == rows && text_columns > 0 && text_columns < layer.columns &&
          text_columns % kernels::kPanelColumns == 0);
  layer.format = &kernels::kRotatedInt8;
  layer.depth = depth;
  layer.scales = call.optional<float>(2, padded(layer.columns));
  const kernels::Rescoring job{layer, text_columns, rough.columns, call.optional<float>(3, depth)};
  require(layer.scales && job.mean);
  kernels::rescore(job, input, rows, rough.values, call.output(rows, layer.columns),
                   kernels::best(), call);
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

Operators product_operators() {
  return {{"Refine", 5, {"text_columns", "bits"}, refine},
          {"Convolution", 7, {"columns", "format", "stride"}, convolution},
          {"EncoderOutput", 4, {}, encoder_output},
          {"RotatedEmbedding", 3, {"columns", "bits"}, rotated_embedding}};
}

}  // namespace harken::onnx
