// The Conformer's attention against its definition. tests/compiler/test_parakeet_checkpoints.py
// compares the whole encoder with transformers.

#include <cmath>

#include "kernels/formats/floats.h"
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
        kReach};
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

}  // namespace
}  // namespace harken::kernels
