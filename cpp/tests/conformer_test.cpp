// The Conformer's kernels against their definitions. tests/compiler/test_parakeet_checkpoints.py
// compares the whole encoder with transformers.

#include <cmath>

#include "kernels/formats/floats.h"
#include "kernels/formats/grouped_int8.h"
#include "kernels/formats/rotated_int8.h"
#include "kernels/relative_attention.h"
#include "support.h"

namespace harken::kernels {
namespace {

// One value of the output.
double attention_by_definition(const RelativeAttention& job, int row, int column) {
  const int size = job.head_size;
  const int start = column - column % size;
  const auto* positions =
      reinterpret_cast<const float*>(job.positions) + start * position_columns(job.reach);
  double total = 0;
  double mixed = 0;
  for (int frame = 0; frame < job.frames; ++frame) {
    const float* key = job.keys_and_values + frame * job.key_stride;
    const int distance = frame - (job.frames - job.rows + row) + job.reach - 1;
    double score = 0;
    for (int d = 0; d < size; ++d) {
      const double query = job.queries[row * job.query_stride + start + d];
      const int panel = distance / kPanelColumns;
      score += (query + job.content_bias[start + d]) * key[start + d] +
               (query + job.position_bias[start + d]) *
                   positions[(panel * size + d) * kPanelColumns + distance % kPanelColumns];
    }
    const double weight = std::exp(score / std::sqrt(size));
    total += weight;
    mixed += weight * key[job.heads * size + column];
  }
  return mixed / total;
}

TEST_CASE("every set's relative attention is that of its definition, for any number of frames") {
  constexpr int kReach = 41;
  constexpr int kHeads = 2;
  constexpr int kWidth = kHeads * kBlockDepth;
  std::mt19937 random(5);
  const auto positions = testing::normal_values(random, position_columns(kReach) * kWidth);
  const auto biases = testing::normal_values(random, 2 * kWidth);
  for (const int frames : {1, 5, 6, 7, 15, 16, 17, 32, 33, kReach}) {
    const int rows = 1 + static_cast<int>(random() % frames);
    const auto queries = testing::normal_values(random, rows * kWidth);
    const auto keys = testing::normal_values(random, frames * 2 * kWidth);
    const RelativeAttention job{
        kHeads,          kBlockDepth, queries.data(),
        kWidth,          rows,        keys.data(),
        2 * kWidth,      frames,      biases.data(),
        &biases[kWidth], &kFp32,      reinterpret_cast<const std::byte*>(positions.data()),
        nullptr,         kReach};
    for (const Kernels* kernels : supported()) {
      std::vector<float> output(rows * kWidth);
      attend(job, output.data(), *kernels, testing::FakeWorkers(5));
      double worst = 0;
      for (int i = 0; i < rows * kWidth; ++i) {
        worst = std::max(
            worst, std::abs(output[i] - attention_by_definition(job, i / kWidth, i % kWidth)));
      }
      CHECK(worst < 1e-5);
    }
  }
}

double relative_error(std::span<const float> found, std::span<const float> expected) {
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(found[i] - expected[i], 2);
    size += std::pow(expected[i], 2);
  }
  return std::sqrt(error / size);
}

TEST_CASE(
    "in 8 bits it stays close to that, even where all keys and all values share a large part") {
  constexpr int kReach = 140;
  constexpr int kWidth = kRotationSize;
  const int columns = position_columns(kReach);
  std::mt19937 random(6);
  const auto positions = testing::normal_values(random, columns * kWidth);
  const auto biases = testing::normal_values(random, 2 * kWidth);
  const auto shared = testing::normal_values(random, 2 * kWidth);
  std::vector<float> panels = positions;
  std::vector<std::byte> bytes(positions.size());
  std::vector<float> scales(columns);
  for (int column = 0; column < columns; column += kPanelColumns) {
    quantise_rotated_panel(&panels[column * kWidth], kWidth, &bytes[column * kWidth],
                           &scales[column]);
  }
  for (const auto& [frames, rows] : {std::pair{2, 2}, {17, 7}, {128, 1}, {129, 40}, {kReach, 35}}) {
    const auto queries = testing::normal_values(random, rows * kWidth);
    auto keys = testing::normal_values(random, frames * 2 * kWidth);
    for (size_t i = 0; i < keys.size(); ++i) keys[i] += 30 * shared[i % shared.size()];
    RelativeAttention job{1,
                          kWidth,
                          queries.data(),
                          kWidth,
                          rows,
                          keys.data(),
                          2 * kWidth,
                          frames,
                          biases.data(),
                          &biases[kWidth],
                          &kFp32,
                          reinterpret_cast<const std::byte*>(positions.data()),
                          nullptr,
                          kReach};
    const auto unshared = [&](std::vector<float> output) {
      for (size_t i = 0; i < output.size(); ++i) output[i] -= 30 * shared[kWidth + i % kWidth];
      return output;
    };
    std::vector<float> expected(rows * kWidth);
    attend(job, expected.data(), portable(), CallingThread());
    job.position_format = &kRotatedInt8;
    job.positions = bytes.data();
    job.position_scales = scales.data();
    for (const Kernels* kernels : supported()) {
      std::vector<float> alone(expected.size());
      std::vector<float> output(expected.size());
      attend(job, alone.data(), *kernels, CallingThread());
      attend(job, output.data(), *kernels, testing::FakeWorkers(5));
      CHECK(testing::same_bits(output, alone));
      CHECK(relative_error(unshared(output), unshared(expected)) < 0.05);
    }
  }
}

TEST_CASE("every set quantises a panel within the bounds that 16-bit sums need") {
  constexpr int kDepth = 3 * kRotationSize;
  std::mt19937 random(7);
  auto values = testing::normal_values(random, kDepth * kPanelColumns);
  // One spike, which rotation turns into equal magnitudes, and one column of zeros.
  values[5] = 1e4;
  for (int k = 0; k < kDepth; ++k) values[k * kPanelColumns + 1] = 0;
  for (const Kernels* kernels : supported()) {
    std::vector<float> panel = values;
    std::vector<std::byte> bytes(values.size());
    std::array<float, kPanelColumns> scales{};
    kernels->conformer.quantise_panel(panel.data(), kDepth, bytes.data(), scales.data());
    for (int column = 0; column < kPanelColumns; ++column) {
      std::vector<float> weights(kDepth);
      std::vector<int> squares(kDepth / kBlockDepth * 2);
      for (int k = 0; k < kDepth; ++k) {
        const int weight =
            std::to_integer<int>(bytes[(k / 4 * kPanelColumns + column) * 4 + k % 4]) - 128;
        squares[k / kBlockDepth * 2 + k / 2 % 2] += weight * weight;
        weights[k] = static_cast<float>(weight) * scales[column];
      }
      CHECK(std::ranges::max(squares) <= kWeightNorm * kWeightNorm);
      undo_rotation(weights.data(), kDepth);
      for (int k = 0; k < kDepth; ++k) panel[k] = values[k * kPanelColumns + column];
      if (column == 1) {
        CHECK(std::ranges::count(weights, 0.0F) == kDepth);
      } else {
        CHECK(relative_error(weights, std::span(panel).first(kDepth)) < 0.02);
      }
    }
  }
}

TEST_CASE("every set's gate and convolutions are the portable ones") {
  constexpr int kSize = 3 * kBlockDepth;
  std::mt19937 random(8);
  auto values = testing::normal_values(random, kPatchTaps * kSize);
  const auto weights = testing::normal_values(random, kPatchTaps * kSize);
  const auto bias = testing::normal_values(random, kSize);
  values[0] = -200;  // whose exponential would overflow
  const std::array taps{Tap{values.data(), weights.data()}, Tap{&values[kSize], &weights[kSize]}};
  const auto results = [&](const ConformerKernels& set) {
    std::vector<float> output(5 * kSize);
    set.gate(weights.data(), values.data(), kSize, output.data());
    set.add_taps(taps.data(), 2, bias.data(), kSize, Activation::silu, &output[kSize]);
    set.expand_patches(&values[1], 3, {weights.data(), bias.data()}, kSize, &output[2 * kSize]);
    return output;
  };
  for (const Kernels* kernels : supported()) {
    CHECK(relative_error(results(kernels->conformer), results(kPortableConformer)) < 1e-6);
  }
}

}  // namespace
}  // namespace harken::kernels
