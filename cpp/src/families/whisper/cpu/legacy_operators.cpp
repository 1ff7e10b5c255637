// The operators that only stored bundles of formats 1 and 2 use.

#include "families/whisper/cpu/operators.h"
#include "kernels/formats/floats.h"
#include "kernels/formats/grouped_int8.h"

namespace harken::onnx {
namespace {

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

void rescore_in_bytes(const OperatorCall& call, const Attributes& attributes, Pass& /*pass*/) {
  const int columns = attributes[0];
  require(columns > 0);
  const auto* weights = call.optional<std::byte>(1, padded(columns) * call.matrix(0).columns);
  require(weights != nullptr);
  rescore(call, {.columns = columns, .weights = weights}, call.matrix(4).columns);
}

}  // namespace

Operators legacy_operators() {
  return {{"Rescore", 5, {"columns"}, rescore_in_bytes},
          {"Linear", 7, {"columns", "weight_size", "gelu"}, linear},
          {"PaletteLinear", 7, {"columns", "bits", "outliers", "gelu"}, palette_linear},
          {"PaletteEmbedding", 3, {"columns", "bits", "outliers"}, palette_embedding}};
}

}  // namespace harken::onnx
