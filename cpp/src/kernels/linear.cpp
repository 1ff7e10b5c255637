#include "kernels/linear.h"

#include <algorithm>
#include <array>

namespace harken::kernels {
namespace {

// A task's activations and outputs should stay in the level-2 cache while panels pass over them.
constexpr int kTaskTiles = 12;
constexpr int kTaskPanels = 24;
// Up to this many rows, the product waits for memory rather than for arithmetic.
constexpr int kStreamedRows = 3 * kTileRows;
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
  // A palette's outliers multiply the unrounded input.
  const bool keeps_floats = !quantised || layer.palette;
  if (keeps_floats && layer.norm_gain) grow(prepared.normalised, rows * depth);
  if (quantised) {
    grow(prepared.blocks, ceil_div(rows, kTileRows) * tile_blocks);
    grow(prepared.scales, rows);
  }

  constexpr int kTaskRows = 4 * kTileRows;
  workers.for_each(ceil_div(rows, kTaskRows), [&](int task) {
    std::array<float, kMaxDepth> buffer;
    for (int row = task * kTaskRows; row < std::min(rows, (task + 1) * kTaskRows); ++row) {
      const float* values = input + row * depth;
      if (layer.norm_gain) {
        float* normalised = keeps_floats ? &prepared.normalised[row * depth] : buffer.data();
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

// A rectangle of the output, in tiles and panels.
struct Task {
  int first_tile;
  int end_tile;
  int first_panel;
  int end_panel;
};

void multiply(const Linear& layer, const float* input, const Activations& prepared, int rows,
              const Task& task, float* output, const Kernels& kernels) {
  const bool quantised = layer.weight_size == 1;
  const auto kernel = quantised                ? kernels.multiply_int8
                      : layer.weight_size == 2 ? kernels.multiply_fp16
                                               : kernels.multiply_fp32;
  const size_t depth = layer.depth;
  const size_t panel_bytes = depth * kPanelColumns * layer.weight_size;
  const int group = rows <= kStreamedRows && !layer.palette ? kStreamedPanels : 1;
  for (int panel = task.first_panel; panel < task.end_panel; panel += group) {
    TileProduct job{};
    job.depth = layer.depth;
    job.panels = std::min(group, task.end_panel - panel);
    job.weights =
        layer.palette ? layer.palette->panel(panel, kernels) : layer.weights + panel * panel_bytes;
    const int column = panel * kPanelColumns;
    const int width = std::min(job.panels * kPanelColumns, layer.columns - column);
    // The matrix's padded edge is computed aside, and only its real columns are kept.
    const bool at_edge = width < job.panels * kPanelColumns;
    std::array<float, kTileRows * kStreamedPanels * kPanelColumns> edge;
    job.output_stride = at_edge ? kStreamedPanels * kPanelColumns : layer.columns;

    for (int tile = task.first_tile; tile < task.end_tile; ++tile) {
      const int row = tile * kTileRows;
      float* corner = output + static_cast<size_t>(row) * layer.columns + column;
      job.rows = std::min(kTileRows, rows - row);
      job.output = at_edge ? edge.data() : corner;
      if (quantised) {
        job.activations = &prepared.blocks[row * depth / kBlockDepth];
        job.row_scales = &prepared.scales[row];
        job.column_scales = layer.scales + column;
        // The first tile brings these weights in; the others share the fetching of the next.
        const int share = std::min(tile - task.first_tile, kPrefetchShares) - 1;
        if (share >= 0 && !layer.palette && panel + 2 * group <= task.end_panel) {
          job.upcoming =
              job.weights + group * panel_bytes * (kPrefetchShares + share) / kPrefetchShares;
        }
      } else {
        job.activations = input + row * depth;
      }
      kernel(job);
      for (int r = 0; at_edge && r < job.rows; ++r) {
        std::copy_n(&edge[r * job.output_stride], width, corner + r * layer.columns);
      }
    }
  }
}

void add_outliers(const Linear& layer, const float* input, int rows, const Task& task,
                  float* output) {
  for (int row = task.first_tile * kTileRows; row < task.end_tile * kTileRows; row += kTileRows) {
    layer.palette->add_outliers(input + static_cast<size_t>(row) * layer.depth,
                                std::min(kTileRows, rows - row), task.first_panel * kPanelColumns,
                                std::min(task.end_panel * kPanelColumns, layer.columns),
                                output + static_cast<size_t>(row) * layer.columns);
  }
}

void finish(const Linear& layer, int rows, const Task& task, const float* residual, float* output,
            const Kernels& kernels) {
  if (!layer.bias && !layer.gelu && !residual) return;
  const int column = task.first_panel * kPanelColumns;
  const int width = std::min(task.end_panel * kPanelColumns, layer.columns) - column;
  for (int row = task.first_tile * kTileRows; row < std::min(rows, task.end_tile * kTileRows);
       ++row) {
    const size_t start = static_cast<size_t>(row) * layer.columns + column;
    kernels.finish_row(output + start, width, layer.bias ? layer.bias + column : nullptr,
                       layer.gelu, residual ? residual + start : nullptr);
  }
}

}  // namespace

void apply(const Linear& layer, const float* input, int rows, const float* residual, float* output,
           const Kernels& kernels, const Workers& workers) {
  if (rows == 0) return;
  thread_local Activations storage;
  Activations& prepared = storage;  // the workers must see this thread's
  prepare(layer, input, rows, prepared, kernels, workers);
  if (layer.norm_gain) input = prepared.normalised.data();

  const int tiles = ceil_div(rows, kTileRows);
  const int panels = ceil_div(layer.columns, kPanelColumns);
  const int row_parts = ceil_div(tiles, kTaskTiles);
  const int column_parts =
      std::min(panels, ceil_div(ceil_div(panels, kTaskPanels), workers.count()) * workers.count());
  workers.for_each(row_parts * column_parts, [&](int index) {
    const Task task{part_start(tiles, row_parts, index / column_parts),
                    part_start(tiles, row_parts, index / column_parts + 1),
                    part_start(panels, column_parts, index % column_parts),
                    part_start(panels, column_parts, index % column_parts + 1)};
    multiply(layer, input, prepared, rows, task, output, kernels);
    if (layer.palette) add_outliers(layer, input, rows, task, output);
    finish(layer, rows, task, residual, output, kernels);
  });
}

}  // namespace harken::kernels
