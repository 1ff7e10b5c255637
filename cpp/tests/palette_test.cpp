#include "kernels/palette.h"

#include <cstring>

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

// Of two rows, which count up from 0 and from 32, on top of ones.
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
