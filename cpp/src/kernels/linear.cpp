#include "kernels/linear.h"

#include <algorithm>
#include <array>

namespace harken::kernels {
namespace {

// A task's activations and outputs should stay in the level-2 cache while panels pass over them.
constexpr int kTaskTiles = 12;
constexpr int kTaskPanels = 16;
constexpr int kPrefetchShares = 8;

// The input as the product wants it. Reused, so that a step allocates nothing.
struct Activations {
  std::vector<ActivationBlock> blocks;
  std::vector<float> scales;
  std::vector<float> normalised;
};

template <class T>
void grow(std::vector<T>& buffer, size_t size) {
  if (buffer.size() < size) buffer.resize(size);
}

void prepare(const Linear& layer, const float* input, int rows, Activations& prepared,
             const Kernels& kernels, const Workers& workers) {
  const bool quantised = layer.weight_size == 1;
  if (!quantised && !layer.norm_gain) return;
  const size_t depth = layer.depth;
  const size_t tile_blocks = depth / kBlockDepth * kTileRows;
  if (quantised) {
    grow(prepared.blocks, ceil_div(rows, kTileRows) * tile_blocks);
    grow(prepared.scales, rows);
  } else {
    grow(prepared.normalised, rows * depth);
  }

  constexpr int kTaskRows = 4 * kTileRows;
  workers.for_each(ceil_div(rows, kTaskRows), [&](int task) {
    std::array<float, kMaxDepth> buffer;
    for (int row = task * kTaskRows; row < std::min(rows, (task + 1) * kTaskRows); ++row) {
      const float* values = input + row * depth;
      if (layer.norm_gain) {
        float* normalised = quantised ? buffer.data() : &prepared.normalised[row * depth];
        kernels.layer_norm(values, layer.norm_gain, layer.norm_bias, layer.depth, normalised);
        values = normalised;
      }
      if (quantised) {
        ActivationBlock* first = &prepared.blocks[row / kTileRows * tile_blocks + row % kTileRows];
        prepared.scales[row] = kernels.quantise_row(values, layer.depth, first);
      }
    }
  });
}

}  // namespace

void apply(const Linear& layer, const float* input, int rows, const float* residual, float* output,
           const Kernels& kernels, const Workers& workers) {
  if (rows == 0) return;
  thread_local Activations storage;
  Activations& prepared = storage;  // the workers must see this thread's
  prepare(layer, input, rows, prepared, kernels, workers);
  if (layer.norm_gain) input = prepared.normalised.data();

  const bool quantised = layer.weight_size == 1;
  const auto multiply = quantised                ? kernels.multiply_int8
                        : layer.weight_size == 2 ? kernels.multiply_fp16
                                                 : kernels.multiply_fp32;
  const size_t depth = layer.depth;
  const size_t panel_bytes = depth * kPanelColumns * layer.weight_size;
  const int tiles = ceil_div(rows, kTileRows);
  const int panels = ceil_div(layer.columns, kPanelColumns);
  const int row_parts = ceil_div(tiles, kTaskTiles);
  // With few rows the weights stream from memory, best in one long run for each thread.
  const int column_parts =
      std::min(panels, tiles <= 2 ? workers.count()
                                  : std::max(workers.count(), ceil_div(panels, kTaskPanels)));

  workers.for_each(row_parts * column_parts, [&](int task) {
    const int first_tile = part_start(tiles, row_parts, task / column_parts);
    const int end_tile = part_start(tiles, row_parts, task / column_parts + 1);
    const int first_panel = part_start(panels, column_parts, task % column_parts);
    const int end_panel = part_start(panels, column_parts, task % column_parts + 1);

    for (int panel = first_panel; panel < end_panel; ++panel) {
      const int column = panel * kPanelColumns;
      const int width = std::min(kPanelColumns, layer.columns - column);
      const std::byte* weights = layer.weights + panel * panel_bytes;
      for (int tile = first_tile; tile < end_tile; ++tile) {
        const int row = tile * kTileRows;
        float* corner = output + static_cast<size_t>(row) * layer.columns + column;
        std::array<float, kTileRows * kPanelColumns> edge;
        TileProduct job{};
        job.rows = std::min(kTileRows, rows - row);
        job.depth = layer.depth;
        job.panel = weights;
        job.output = width < kPanelColumns ? edge.data() : corner;
        job.output_stride = width < kPanelColumns ? kPanelColumns : layer.columns;
        if (quantised) {
          job.activations = &prepared.blocks[row * depth / kBlockDepth];
          job.row_scales = &prepared.scales[row];
          job.column_scales = layer.scales + column;
          // The first tile brings the panel in; the others share the fetching of the next one.
          const int share = std::min(tile - first_tile, kPrefetchShares) - 1;
          if (share >= 0)
            job.upcoming = weights + panel_bytes + share * panel_bytes / kPrefetchShares;
        } else {
          job.activations = input + row * depth;
        }
        multiply(job);
        for (int r = 0; width < kPanelColumns && r < job.rows; ++r) {
          std::copy_n(&edge[r * kPanelColumns], width, corner + r * layer.columns);
        }
      }
    }

    if (!layer.bias && !layer.gelu && !residual) return;
    const int column = first_panel * kPanelColumns;
    const int width = std::min(end_panel * kPanelColumns, layer.columns) - column;
    for (int row = first_tile * kTileRows; row < std::min(rows, end_tile * kTileRows); ++row) {
      const size_t start = static_cast<size_t>(row) * layer.columns + column;
      kernels.finish_row(output + start, width, layer.bias ? layer.bias + column : nullptr,
                         layer.gelu, residual ? residual + start : nullptr);
    }
  });
}

}  // namespace harken::kernels
