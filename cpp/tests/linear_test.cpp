#include "kernels/linear.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "support.h"

namespace harken::kernels {
namespace {

using testing::normal_values;
using testing::PretendWorkers;

// Whole-number weights times a scale, which every format holds exactly.
struct Matrix {
  int depth;
  int columns;
  std::vector<int> values;  // columns x depth

  static constexpr float kScale = 1.0F / 1024;

  Matrix(std::mt19937& random, int depth, int columns)
      : depth(depth), columns(columns), values(static_cast<size_t>(depth) * columns) {
    // Sixteen of 52 reach the bound on a lane's norm exactly.
    for (int& value : values) value = std::uniform_int_distribution(-52, 52)(random);
  }

  static uint16_t to_half(int value) {
    if (value == 0) return 0;
    const auto bits = std::bit_cast<uint32_t>(static_cast<float>(value) * kScale);
    return (bits >> 16 & 0x8000) | (((bits & 0x7FFFFFFF) >> 13) - (112 << 10));
  }

  std::vector<std::byte> pack(int size) const {
    std::vector<std::byte> bytes(ceil_div(columns, 16) * 16 * depth * size,
                                 std::byte(size == 1 ? 128 : 0));
    for (int c = 0; c < columns; ++c) {
      for (int k = 0; k < depth; ++k) {
        const int value = values[c * depth + k];
        const float single = static_cast<float>(value) * kScale;
        const uint16_t half = to_half(value);
        std::byte* panel = &bytes[c / 16 * 16 * depth * size];
        if (size == 1) panel[k / 4 * 64 + c % 16 * 4 + k % 4] = std::byte(value + 128);
        if (size == 2) std::memcpy(panel + (k * 16 + c % 16) * 2, &half, 2);
        if (size == 4) std::memcpy(panel + (k * 16 + c % 16) * 4, &single, 4);
      }
    }
    return bytes;
  }

  std::vector<float> times(const std::vector<float>& input, int size, const Kernels& kernels,
                           int threads = 2, Linear layer = {},
                           const float* residual = nullptr) const {
    const std::vector<std::byte> packed = pack(size);
    const std::vector<float> scales(ceil_div(columns, 16) * 16, kScale);
    layer.depth = depth;
    layer.columns = columns;
    layer.weight_size = size;
    layer.weights = packed.data();
    layer.scales = scales.data();
    const int rows = static_cast<int>(input.size()) / depth;
    std::vector<float> output(static_cast<size_t>(rows) * columns, NAN);
    apply(layer, input.data(), rows, residual, output.data(), kernels, PretendWorkers(threads));
    return output;
  }

  std::vector<double> exactly_times(const std::vector<float>& input) const {
    std::vector<double> output(input.size() / depth * columns);
    for (size_t i = 0; i < output.size(); ++i) {
      for (int k = 0; k < depth; ++k) {
        output[i] +=
            double{input[i / columns * depth + k]} * values[i % columns * depth + k] * kScale;
      }
    }
    return output;
  }
};

double relative_error(const std::vector<float>& found, const std::vector<double>& expected) {
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < found.size(); ++i) {
    error += (found[i] - expected[i]) * (found[i] - expected[i]);
    size += expected[i] * expected[i];
  }
  return std::sqrt(error / size);
}

TEST_CASE("products match exact arithmetic at awkward sizes") {
  std::mt19937 random(1);
  for (const int rows : {1, 2, 5, 6, 7, 18, 19, 75}) {
    for (const int columns : {15, 16, 17, 65, 409}) {
      const Matrix matrix(random, rows % 2 ? 32 : 160, columns);
      const std::vector<float> input = normal_values(random, rows * matrix.depth);
      for (const Kernels* kernels : supported()) {
        for (const int size : {1, 2, 4}) {
          INFO(kernels->name, " ", rows, "x", columns, " of size ", size);
          CHECK(relative_error(matrix.times(input, size, *kernels), matrix.exactly_times(input)) <
                (size == 1 ? 0.015 : 1e-6));
        }
      }
    }
  }
}

TEST_CASE("16-bit sums cannot overflow, even when activations line up with the weights") {
  std::mt19937 random(2);
  for (int trial = 0; trial < 100; ++trial) {
    Matrix matrix(random, trial == 0 ? kMaxDepth : 64, 16);
    std::vector<float> input(matrix.depth);
    for (int k = 0; k < matrix.depth; ++k) {
      // Either all at the bound on the norm, or few at the largest value.
      const int size = trial % 2 == 0 ? 52 : k % kBlockDepth < 4 ? 127 : 0;
      const int sign = trial < 2 || random() % 2 ? 1 : -1;
      for (int c = 0; c < 16; ++c) {
        matrix.values[c * matrix.depth + k] = (c % 2 ? size : -size) * sign;
      }
      input[k] = static_cast<float>(size * sign);
    }
    for (const Kernels* kernels : supported()) {
      CHECK(relative_error(matrix.times(input, 1, *kernels), matrix.exactly_times(input)) < 0.02);
    }
  }
}

TEST_CASE("an outlier coarsens its own block only") {
  std::mt19937 random(3);
  Matrix matrix(random, 768, 32);
  std::vector<float> input = normal_values(random, 768);
  input[5] = 100;
  for (int c = 0; c < 32; ++c) matrix.values[c * 768 + 5] = 0;
  for (const Kernels* kernels : supported()) {
    // One scale for the row would give 0.23.
    CHECK(relative_error(matrix.times(input, 1, *kernels), matrix.exactly_times(input)) < 0.07);
  }
}

TEST_CASE("LayerNorm, bias, GELU and the residual are applied in that order") {
  std::mt19937 random(4);
  constexpr int kRows = 9;
  const Matrix matrix(random, 96, 40);
  const std::vector<float> input = normal_values(random, kRows * 96, 7);
  const std::vector<float> gain = normal_values(random, 96, 5);
  const std::vector<float> shift = normal_values(random, 96);
  const std::vector<float> bias = normal_values(random, 40, 3);
  const std::vector<float> residual = normal_values(random, kRows * 40);

  std::vector<float> normalised(input.size());
  for (int row = 0; row < kRows; ++row) {
    double sum = 0;
    double squares = 0;
    for (const double x : std::span(input).subspan(row * 96, 96)) {
      sum += x;
      squares += x * x;
    }
    const double deviation = std::sqrt(squares / 96 - sum * sum / 96 / 96 + 1e-5);
    for (int k = 0; k < 96; ++k) {
      normalised[row * 96 + k] = (input[row * 96 + k] - sum / 96) / deviation * gain[k] + shift[k];
    }
  }
  std::vector<double> expected = matrix.exactly_times(normalised);
  for (size_t i = 0; i < expected.size(); ++i) {
    const double x = expected[i] + bias[i % 40];
    expected[i] = 0.5 * x * (1 + std::erf(x / std::numbers::sqrt2)) + residual[i];
  }

  const Linear layer{
      .bias = bias.data(), .norm_gain = gain.data(), .norm_bias = shift.data(), .gelu = true};
  for (const Kernels* kernels : supported()) {
    CHECK(relative_error(matrix.times(input, 4, *kernels, 2, layer, residual.data()), expected) <
          1e-6);
    CHECK(relative_error(matrix.times(input, 1, *kernels, 2, layer, residual.data()), expected) <
          0.015);
  }
}

TEST_CASE("a row's product does not depend on its neighbours or the threads") {
  std::mt19937 random(5);
  const Matrix matrix(random, 128, 83);
  const std::vector<float> input = normal_values(random, 23 * 128);
  for (const Kernels* kernels : supported()) {
    for (const int size : {1, 2, 4}) {
      const std::vector<float> together = matrix.times(input, size, *kernels, 3);
      for (int first = 0, rows = 1; first + rows <= 23; first += rows++) {
        const std::vector<float> part(input.data() + first * 128,
                                      input.data() + (first + rows) * 128);
        CHECK(testing::same_bits(matrix.times(part, size, *kernels, 1),
                                 std::span(together).subspan(first * 83, rows * 83)));
      }
    }
  }
}

TEST_CASE("reductions take any length, and forbidden logits") {
  std::mt19937 random(6);
  for (const int size : {2, 7, 8, 9, 16, 31, 1501}) {
    std::vector<float> values = normal_values(random, size, 5);
    values[size / 2] = -INFINITY;
    const float peak = std::ranges::max(values);
    double sum = 0;
    for (const float value : values) sum += std::exp(double{value} - peak);
    for (const Kernels* kernels : supported()) {
      CHECK(kernels->maximum(values.data(), size) == peak);
      CHECK(kernels->sum_exp(values.data(), size, peak) == doctest::Approx(sum).epsilon(1e-5));
    }
  }
}

}  // namespace
}  // namespace harken::kernels
