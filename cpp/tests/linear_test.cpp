#include "kernels/linear.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "kernels/formats/floats.h"
#include "kernels/formats/grouped_int8.h"
#include "kernels/formats/rotated_int8.h"
#include "support.h"

namespace harken::kernels {
namespace {

using testing::FakeWorkers;
using testing::normal_values;

constexpr std::array kFormats{&kFp32, &kFp16, &kGroupedInt8, &kRotatedInt8};

double tolerance(const WeightFormat& format) { return format.weight_bytes == 1 ? 0.015 : 1e-6; }

// The rotation of formats/rotated_int8.h, from its definition.
std::vector<float> rotated(std::span<const float> input) {
  std::vector<float> output(input.size());
  for (size_t i = 0; i < input.size(); ++i) {
    const unsigned row = i % kRotationSize;
    for (unsigned k = 0; k < kRotationSize; ++k) {
      const int flips = std::popcount(row & k) + std::popcount(k & k >> 4 & 7);
      output[i] += (flips % 2 ? -1.0F : 1.0F) * input[i - row + k];
    }
  }
  return output;
}

// Stored weights that are whole numbers times a scale, which every format holds exactly.
struct Matrix {
  int depth;
  int columns;
  std::vector<int> values;  // columns x depth

  static constexpr float kScale = 1.0F / 1024;

  Matrix(std::mt19937& random, int depth, int columns)
      : depth(depth), columns(columns), values(static_cast<size_t>(depth) * columns) {
    // A lane of sixteen weights of 52 has a norm of exactly kWeightNorm.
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

  std::vector<float> times(const std::vector<float>& input, const WeightFormat& format,
                           const Kernels& kernels, int threads = 2, const Linear& layer = {},
                           const float* residual = nullptr) const {
    const InputRows rows{input, static_cast<int>(input.size()) / depth, 0, depth};
    return times(rows, format, kernels, threads, layer, residual);
  }

  std::vector<float> times(const InputRows& input, const WeightFormat& format,
                           const Kernels& kernels, int threads = 2, Linear layer = {},
                           const float* residual = nullptr) const {
    const std::vector<std::byte> packed = pack(format.weight_bytes);
    const std::vector<float> scales(ceil_div(columns, 16) * 16, kScale);
    layer.depth = depth;
    layer.columns = columns;
    layer.format = &format;
    layer.weights = packed.data();
    layer.scales = scales.data();
    std::vector<float> output(static_cast<size_t>(input.count) * columns, NAN);
    apply(layer, input, residual, output.data(), kernels, FakeWorkers(threads));
    return output;
  }

  std::vector<double> exactly_times(std::vector<float> input, const WeightFormat& format) const {
    if (&format == &kRotatedInt8) input = rotated(input);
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
  for (const int rows : {1, 2, 5, 6, 7, 18, 19, 33, 75}) {
    for (const int columns : {15, 16, 17, 65, 409}) {
      for (const WeightFormat* format : kFormats) {
        const Matrix matrix(random, format->depth_step * (rows % 2 ? 1 : 3), columns);
        const std::vector<float> input = normal_values(random, rows * matrix.depth);
        const std::vector<double> exact = matrix.exactly_times(input, *format);
        for (const Kernels* kernels : supported()) {
          INFO(std::string(kernels->name), " ", rows, "x", matrix.depth, "x", columns);
          CHECK(relative_error(matrix.times(input, *format, *kernels), exact) < tolerance(*format));
        }
      }
    }
  }
}

TEST_CASE("16-bit sums cannot overflow, even when activations line up with the weights") {
  std::mt19937 random(2);
  for (int trial = 0; trial < 100; ++trial) {
    Matrix matrix(random, trial == 0 ? kMaxDepth : kRotationSize, 16);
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
    std::vector<float> before_rotation = input;
    undo_rotation(before_rotation.data(), matrix.depth);
    for (const auto& [format, row] :
         {std::pair(&kGroupedInt8, input), {&kRotatedInt8, before_rotation}}) {
      const std::vector<double> exact = matrix.exactly_times(row, *format);
      for (const Kernels* kernels : supported()) {
        CHECK(relative_error(matrix.times(row, *format, *kernels), exact) < 0.02);
      }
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
    CHECK(relative_error(matrix.times(input, kGroupedInt8, *kernels),
                         matrix.exactly_times(input, kGroupedInt8)) < 0.07);
  }
}

TEST_CASE("rotation keeps an outlier, or a common offset, from coarsening a row") {
  std::mt19937 random(7);
  const Matrix matrix(random, 768, 32);
  std::vector<float> with_outlier = normal_values(random, 768);
  with_outlier[5] = 100;
  std::vector<float> with_offset = normal_values(random, 768);
  for (float& value : with_offset) value += 10;
  for (const std::vector<float>& input : {with_outlier, with_offset}) {
    for (const Kernels* kernels : supported()) {
      CHECK(relative_error(matrix.times(input, kRotatedInt8, *kernels),
                           matrix.exactly_times(input, kRotatedInt8)) < 0.012);
    }
  }
}

TEST_CASE("rows may overlap, and are zero beyond the input") {
  std::mt19937 random(8);
  constexpr int kChannels = 40;
  constexpr int kRows = 9;
  const Matrix matrix(random, kRotationSize, 24);
  const std::vector<float> input = normal_values(random, (2 * kRows - 1) * kChannels);
  std::vector<float> padded(kChannels + input.size() + matrix.depth);
  std::ranges::copy(input, padded.begin() + kChannels);
  std::vector<float> written_out;
  for (int row = 0; row < kRows; ++row) {
    std::copy_n(&padded[2 * row * kChannels], matrix.depth, std::back_inserter(written_out));
  }
  const InputRows rows{input, kRows, -kChannels, 2 * kChannels};
  for (const WeightFormat* format : kFormats) {
    CHECK(testing::same_bits(matrix.times(rows, *format, best()),
                             matrix.times(written_out, *format, best())));
  }
}

TEST_CASE("LayerNorm, bias, GELU and the residual are applied in that order") {
  std::mt19937 random(4);
  constexpr int kRows = 9;
  constexpr int kDepth = kRotationSize;
  const Matrix matrix(random, kDepth, 40);
  const std::vector<float> input = normal_values(random, kRows * kDepth, 7);
  const std::vector<float> gain = normal_values(random, kDepth, 5);
  const std::vector<float> shift = normal_values(random, kDepth);
  const std::vector<float> bias = normal_values(random, 40, 3);
  const std::vector<float> residual = normal_values(random, kRows * 40);

  std::vector<float> normalised(input.size());
  for (int row = 0; row < kRows; ++row) {
    double sum = 0;
    double squares = 0;
    for (const double x : std::span(input).subspan(row * kDepth, kDepth)) {
      sum += x;
      squares += x * x;
    }
    const double deviation = std::sqrt(squares / kDepth - sum * sum / kDepth / kDepth + 1e-5);
    for (int k = 0; k < kDepth; ++k) {
      normalised[row * kDepth + k] =
          (input[row * kDepth + k] - sum / kDepth) / deviation * gain[k] + shift[k];
    }
  }
  const Linear layer{.bias = bias.data(),
                     .norm_gain = gain.data(),
                     .norm_bias = shift.data(),
                     .activation = Activation::gelu};
  for (const WeightFormat* format : kFormats) {
    std::vector<double> expected = matrix.exactly_times(normalised, *format);
    for (size_t i = 0; i < expected.size(); ++i) {
      const double x = expected[i] + bias[i % 40];
      expected[i] = 0.5 * x * (1 + std::erf(x / std::numbers::sqrt2)) + residual[i];
    }
    for (const Kernels* kernels : supported()) {
      const std::vector<float> found =
          matrix.times(input, *format, *kernels, 2, layer, residual.data());
      CHECK(relative_error(found, expected) < tolerance(*format));
    }
  }
}

TEST_CASE("a row's product does not depend on its neighbours or the threads") {
  std::mt19937 random(5);
  constexpr int kRows = 55;
  const Matrix matrix(random, 128, 88);
  const std::vector<float> input = normal_values(random, kRows * 128);
  const std::vector<float> bias = normal_values(random, 88);
  const Linear layer{.bias = bias.data(), .activation = Activation::gelu};
  for (const Kernels* kernels : supported()) {
    for (const WeightFormat* format : kFormats) {
      const std::vector<float> together = matrix.times(input, *format, *kernels, 3, layer);
      for (int first = 0, rows = 1; first + rows <= kRows; first += rows++) {
        const std::vector<float> part(input.data() + first * 128,
                                      input.data() + (first + rows) * 128);
        CHECK(testing::same_bits(matrix.times(part, *format, *kernels, 1, layer),
                                 std::span(together).subspan(first * 88, rows * 88)));
      }
    }
  }
}

TEST_CASE("maximum and sum_exp accept any length, and logits of minus infinity") {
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
