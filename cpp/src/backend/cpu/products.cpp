#include "backend/cpu/products.h"

#include <optional>

#include "kernels/formats/floats.h"
#include "kernels/formats/grouped_int8.h"
#include "kernels/formats/rotated_int8.h"

namespace harken::onnx {
namespace {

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

}  // namespace

const kernels::WeightFormat& weight_format(int number) {
  static constexpr std::array kFormats{&kernels::kFp32, &kernels::kFp16, &kernels::kGroupedInt8,
                                       &kernels::kRotatedInt8};
  require(number >= 0 && number < std::ssize(kFormats));
  return *kFormats[number];
}

kernels::Activation activation_of(int number) {
  require(number >= 0 && number <= static_cast<int>(kernels::Activation::relu));
  return static_cast<kernels::Activation>(number);
}

kernels::Palette read_palette(const OperatorCall& call, const kernels::Palette::Shape& shape) {
  require(shape.is_valid());
  const auto* data = call.optional<std::byte>(1, shape.bytes());
  require(data != nullptr);
  return {shape, data};
}

Operators dense_operators() {
  return {{"Dense", 7, {"columns", "format", "palette_bits", "gelu"}, dense},
          {"ActivatedDense", 7, {"columns", "format", "palette_bits", "activation"}, dense}};
}

}  // namespace harken::onnx
