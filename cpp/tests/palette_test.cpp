#include "kernels/formats/palette.h"

#include <cstring>

#include "kernels/formats/grouped_int8.h"
#include "kernels/formats/rotated_int8.h"
#include "kernels/linear.h"
#include "support.h"

namespace harken::kernels {
namespace {

constexpr Palette::Shape kShape{.depth = 32, .columns = 3, .bits = 4, .outliers = 3};
constexpr uint16_t kTwo = 0x4000;
constexpr uint16_t kMinusHalf = 0xB800;

// Every index is 0, which stands for a weight of 5.
std::vector<std::byte> stored(const std::array<uint32_t, 4>& starts,
                              const std::array<Outlier, 3>& outliers) {
  std::vector<std::byte> bytes(kShape.bytes());
  bytes[0] = std::byte{128 + 5};
  std::byte* last = &bytes[bytes.size() - sizeof outliers];
  std::memcpy(last, outliers.data(), sizeof outliers);
  std::memcpy(last - sizeof starts, starts.data(), sizeof starts);
  return bytes;
}

// The outliers' product with two input rows, which count up from 0 and from 32, added to an output
// of ones.
std::vector<float> product_of_outliers(const Palette& palette) {
  std::vector<float> input(2 * kShape.depth);
  for (size_t i = 0; i < input.size(); ++i) input[i] = static_cast<float>(i);
  std::vector<float> output(2 * kShape.columns, 1);
  palette.add_outliers(input.data(), 2, 0, kShape.columns, output.data());
  return output;
}

TEST_CASE("a palette's outliers are added to their own columns") {
  const auto bytes = stored({0, 2, 2, 3}, {{{3, kTwo}, {10, kMinusHalf}, {31, kTwo}}});
  const Palette palette(kShape, bytes.data());
  CHECK(product_of_outliers(palette) == std::vector<float>{2, 1, 63, 50, 1, 127});

  std::vector<float> expected(kShape.depth, 10);
  expected[3] = 12;
  expected[10] = 9.5;
  for (const Kernels* kernels : supported()) {
    std::vector<float> column(kShape.depth);
    palette.read_column(0, 2, *kernels, column.data());
    CHECK(column == expected);
  }
}

TEST_CASE("a palette's product is bit-identical to that of its expanded weights, for any rows") {
  constexpr int kDepth = 2 * kRotationSize;
  constexpr int kPanels = 6;
  constexpr int kColumns = kPanels * kPanelColumns - 3;
  std::mt19937 random(1);
  const std::vector<float> scales = testing::normal_values(random, kPanels * kPanelColumns);
  for (const int bits : {2, 3, 4, 6}) {
    const Palette::Shape shape{kDepth, kColumns, bits, 0};
    std::vector<std::byte> bytes(shape.bytes());
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
    for (int i = 0; i < kPaletteEntries; ++i) bytes[i] = std::byte(128 - 52 + random() % 105);
    const Palette palette(shape, bytes.data());
    std::vector<std::byte> weights(kPanels * kPanelColumns * kDepth);
    expand_palette(palette.indices(), bits, palette.table(), std::ssize(weights), weights.data());
    for (const int rows : {1, 2, 3, 4, 5, 6, 7, 18, 19}) {
      const std::vector<float> input = testing::normal_values(random, rows * kDepth);
      for (const Kernels* kernels : supported()) {
        for (const WeightFormat* format : {&kGroupedInt8, &kRotatedInt8}) {
          const auto product = [&](const Palette* indices) {
            const Linear layer{.format = format,
                               .depth = kDepth,
                               .columns = kColumns,
                               .weights = indices ? nullptr : weights.data(),
                               .scales = scales.data(),
                               .palette = indices};
            std::vector<float> output(rows * kColumns);
            apply(layer, input.data(), rows, nullptr, output.data(), *kernels, CallingThread());
            return output;
          };
          INFO(std::string(kernels->name), " ", bits, " bits, ", rows, " rows");
          CHECK(testing::same_bits(product(&palette), product(nullptr)));
        }
      }
    }
  }
}

TEST_CASE("damaged outliers stay within the matrix") {
  const auto bytes = stored({2, 0xFFFFFFFF, 1, 0}, {{{0, kTwo}, {0, kTwo}, {0xFFFF, kTwo}}});
  const Palette palette(kShape, bytes.data());
  CHECK(product_of_outliers(palette) == std::vector<float>{63, 1, 1, 127, 1, 1});
  std::vector<float> column(kShape.depth);
  palette.read_column(0, 2, portable(), column.data());
  CHECK(column.back() == 12);
}

}  // namespace
}  // namespace harken::kernels
