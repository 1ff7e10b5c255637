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

void rescore_row(const Rescoring& job, const float* input, const float* rough, float* output,
                 const Kernels& kernels) {
  const Linear& layer = job.layer;
  const float shared = std::inner_product(input, input + layer.depth, job.mean, 0.0F);
  for (int i = 0; i < job.text_columns; ++i) output[i] = rough[i] + shared;

  const ProductKernel& kernel = kernels.*layer.format->kernel;
  thread_local Scratch scratch;
  std::byte* tile = scratch.reserve(kernel.tile_bytes(layer.depth));
  kernel.prepare_row(input, layer.depth, 0, tile);
  const auto score = [&](int first, int columns) {
    const int panels = ceil_div(columns, kPanelColumns);
    float scores[kStreamedPanels * kPanelColumns];
    kernel.multiply({.activations = tile,
                     .rows = 1,
                     .depth = layer.depth,
                     .panels = panels,
                     .weights = layer.palette
                                    ? layer.palette->panels(first / kPanelColumns, panels, kernels)
                                    : layer.weights + static_cast<size_t>(first) * layer.depth,
                     .column_scales = layer.scales + first,
                     .output = scores,
                     .output_stride = kStreamedPanels * kPanelColumns});
    for (int i = first; i < first + columns; ++i) {
      output[i] = scores[i - first] + (layer.palette ? rough[i] : 0) + shared;
    }
  };
  for (const Candidate& best : best_panels(rough, job.text_columns, kernels)) {
    score(best.column, kPanelColumns);
  }
  constexpr int kStep = kStreamedPanels * kPanelColumns;
  for (int first = job.text_columns; first < layer.columns; first += kStep) {
    score(first, std::min(kStep, layer.columns - first));
  }
}

}  // namespace

void rescore(const Rescoring& job, const float* input, int rows, const float* rough, float* output,
             const Kernels& kernels, const Workers& workers) {
  if (rows == 0) return;
  // The later columns, and at most this many others.
  Linear rescored = job.layer;
  rescored.columns -= job.text_columns - kMaxRescoredPanels * kPanelColumns;
  workers.note(work_of(rescored, rows));
  workers.for_each(rows, [&](size_t row) {
    rescore_row(job, input + row * job.layer.depth, rough + row * job.rough_stride,
                output + row * job.layer.columns, kernels);
  });
}

}  // namespace harken::kernels
