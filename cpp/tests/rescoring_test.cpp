#include "kernels/rescoring.h"

#include <numeric>

#include "kernels/formats/rotated_int8.h"
#include "support.h"

namespace harken::kernels {
namespace {

using testing::normal_values;

TEST_CASE("the best panels and the last columns are rescored, and the rest keep their scores") {
  constexpr int kDepth = kRotationSize;
  constexpr int kRough = 2 * kMaxRescoredPanels * kPanelColumns;
  constexpr int kColumns = kRough + 21;
  std::mt19937 random(1);
  std::vector<std::byte> weights((kRough + 32) * kDepth);
  for (std::byte& weight : weights) weight = std::byte(128 - 52 + random() % 105);
  const std::vector<float> scales = normal_values(random, kRough + 32);
  const std::vector<float> mean = normal_values(random, kDepth);
  const std::vector<float> input = normal_values(random, 2 * kDepth);

  // The first row has one runner-up within the margin and one beyond it. In the second row, all
  // scores are within it.
  std::vector<float> rough(2 * kRough, -2 * kRescoredMargin);
  rough[17] = 0;
  rough[kRough - 1] = 0.5F - kRescoredMargin;
  rough[400] = -0.5F - kRescoredMargin;
  for (int column = 0; column < kRough; ++column) rough[kRough + column] = column * 1e-3F;
  const auto is_rescored = [](int row, int column) {
    if (row == 1) return column >= kRough / 2;
    return column / kPanelColumns == 1 || column >= kRough - kPanelColumns;
  };

  const Linear layer{&kRotatedInt8, kDepth, kColumns, weights.data(), scales.data()};
  for (const Kernels* kernels : supported()) {
    std::vector<float> expected(2 * kColumns);
    apply(layer, input.data(), 2, nullptr, expected.data(), *kernels, CallingThread());
    for (int row = 0; row < 2; ++row) {
      const float shared = std::inner_product(mean.begin(), mean.end(), &input[row * kDepth], 0.0F);
      for (int column = 0; column < kColumns; ++column) {
        float& score = expected[row * kColumns + column];
        score = shared + (is_rescored(row, column) ? score : rough[row * kRough + column]);
      }
    }
    std::vector<float> found(expected.size());
    rescore({layer, kRough, kRough, mean.data()}, input.data(), 2, rough.data(), found.data(),
            *kernels, testing::FakeWorkers(2));
    CHECK_MESSAGE(testing::same_bits(found, expected), std::string(kernels->name));
  }
}

TEST_CASE("a palette's scores are added to the rough ones of the best panels and last columns") {
  constexpr int kDepth = kRotationSize;
  constexpr int kText = 8 * kPanelColumns;
  constexpr int kColumns = kText + 85;
  std::mt19937 random(2);
  const Palette::Shape shape{kDepth, kColumns, 4, 0};
  std::vector<std::byte> data(shape.bytes());
  for (std::byte& byte : data) byte = std::byte(128 - 52 + random() % 105);
  const Palette palette(shape, data.data());
  const std::vector<float> scales = normal_values(random, kColumns + kPanelColumns);
  const std::vector<float> mean(kDepth);
  const std::vector<float> input = normal_values(random, kDepth);
  std::vector<float> rough(kColumns, -2 * kRescoredMargin);
  rough[17] = 0;

  const Linear layer{.format = &kRotatedInt8,
                     .depth = kDepth,
                     .columns = kColumns,
                     .scales = scales.data(),
                     .palette = &palette};
  for (const Kernels* kernels : supported()) {
    std::vector<float> expected(kColumns);
    apply(layer, input.data(), 1, nullptr, expected.data(), *kernels, CallingThread());
    for (int column = 0; column < kColumns; ++column) {
      const bool is_refined = column / kPanelColumns == 1 || column >= kText;
      expected[column] = rough[column] + (is_refined ? expected[column] : 0);
    }
    std::vector<float> found(kColumns);
    rescore({layer, kText, kColumns, mean.data()}, input.data(), 1, rough.data(), found.data(),
            *kernels, CallingThread());
    CHECK_MESSAGE(testing::same_bits(found, expected), std::string(kernels->name));
  }
}

}  // namespace
}  // namespace harken::kernels
