#include "kernels/rescoring.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "kernels/scratch.h"

namespace harken::kernels {
namespace {

struct Candidate {
  float score;
  int column;
};

std::span<const Candidate> best_panels(const float* scores, int columns, const Kernels& kernels) {
  // Most stretches of this many columns hold no candidate, and are skipped whole.
  constexpr int kStretch = 16 * kPanelColumns;
  thread_local std::vector<Candidate> candidates;
  candidates.clear();
  const float least = kernels.maximum(scores, columns) - kRescoredMargin;
  for (int first = 0; first < columns; first += kStretch) {
    const int end = std::min(columns, first + kStretch);
    if (kernels.maximum(scores + first, end - first) < least) continue;
    for (int column = first; column < end; column += kPanelColumns) {
      const float score = kernels.maximum(scores + column, kPanelColumns);
      if (score >= least) candidates.push_back({score, column});
    }
  }
  if (std::ssize(candidates) > kMaxRescoredPanels) {
    std::ranges::nth_element(candidates, candidates.begin() + kMaxRescoredPanels, std::greater(),
                             &Candidate::score);
    candidates.resize(kMaxRescoredPanels);
  }
  return candidates;
}

void rescore_row(const Rescoring& job, const float* input, const float* rough, const float* rest,
                 float* output, const Kernels& kernels) {
  const Linear& layer = job.layer;
  const float shared = std::inner_product(input, input + layer.depth, job.mean, 0.0F);
  const auto write = [&](const float* scores, int first, int count) {
    for (int i = 0; i < count; ++i) output[first + i] = scores[i] + shared;
  };
  write(rough, 0, job.rough_columns);
  write(rest, job.rough_columns, layer.columns - job.rough_columns);

  const ProductKernel& kernel = kernels.*layer.format->kernel;
  thread_local Scratch scratch;
  std::byte* tile = scratch.reserve(kernel.tile_bytes(layer.depth));
  kernel.prepare_row(input, layer.depth, 0, tile);
  for (const auto [score, column] : best_panels(rough, job.rough_columns, kernels)) {
    float scores[kPanelColumns];
    kernel.multiply({.activations = tile,
                     .rows = 1,
                     .depth = layer.depth,
                     .panels = 1,
                     .weights = layer.weights + static_cast<size_t>(column) * layer.depth,
                     .column_scales = layer.scales + column,
                     .output = scores,
                     .output_stride = kPanelColumns});
    write(scores, column, kPanelColumns);
  }
}

}  // namespace

void rescore(const Rescoring& job, const float* input, int rows, const float* rough, float* output,
             const Kernels& kernels, const Workers& workers) {
  if (rows == 0) return;
  Linear rest = job.layer;
  rest.columns -= job.rough_columns;
  rest.weights += static_cast<size_t>(job.rough_columns) * rest.depth;
  rest.scales += job.rough_columns;
  thread_local Scratch scratch;
  auto* rest_scores = scratch.reserve<float>(static_cast<size_t>(rows) * rest.columns);
  apply(rest, input, rows, nullptr, rest_scores, kernels, workers);
  workers.for_each(rows, [&](size_t row) {
    rescore_row(job, input + row * rest.depth, rough + row * job.rough_columns,
                rest_scores + row * rest.columns, output + row * job.layer.columns, kernels);
  });
}

}  // namespace harken::kernels
