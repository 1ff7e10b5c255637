#include "kernels/linear.h"

#include <algorithm>
#include <array>

#include "kernels/scratch.h"

namespace harken::kernels {
namespace {

// A task's activations should stay in the level-2 cache while panels pass over them.
constexpr size_t kTaskBytes = 512 << 10;
// Up to this many rows, the product waits for memory rather than for arithmetic.
constexpr int kStreamedRows = 18;

// A rectangle of the output, in tiles and panels.
struct Task {
  int first_tile;
  int end_tile;
  int first_panel;
  int end_panel;
};

class Product {
 public:
  Product(const Linear& layer, int rows, const float* residual, float* output,
          const Kernels& kernels)
      : layer_(layer),
        kernels_(kernels),
        kernel_(kernels.*layer.format->kernel),
        rows_(rows),
        tiles_(ceil_div(rows, kernel_.tile_rows)),
        tile_bytes_(Scratch::whole_lines(kernel_.tile_bytes(layer.depth))),
        reads_nibbles_(layer.palette && layer.palette->bits() == 4 && kernel_.multiply_nibbles &&
                       rows <= kStreamedRows && std::min(rows, kernel_.tile_rows) <= kNibbleRows),
        expands_(layer.palette && layer.palette->bits() < 8 && !reads_nibbles_),
        residual_(residual),
        output_(output) {
    thread_local Scratch tiles;
    thread_local Scratch floats;
    activations_ = tiles.reserve(tiles_ * tile_bytes_);
    if (layer.palette && layer.palette->has_outliers()) {
      unrounded_ = floats.reserve<float>(static_cast<size_t>(rows) * layer.depth);
    }
  }

  void prepare(const InputRows& input, const Workers& workers) const {
    // Few rows are not worth waking another thread for.
    const int task_rows = rows_ <= kStreamedRows ? rows_ : kernel_.tile_rows;
    workers.for_each(ceil_div(rows_, task_rows), [&](int task) {
      for (int row = task * task_rows; row < std::min(rows_, (task + 1) * task_rows); ++row) {
        prepare_row(input, row);
      }
    });
  }

  void multiply(const Workers& workers) const {
    const int groups = ceil_div(layer_.columns, kStreamedPanels * kPanelColumns);
    const int panels = ceil_div(layer_.columns, kPanelColumns);
    const int task_tiles = std::clamp<int>(kTaskBytes / tile_bytes_, 1, kernel_.task_tiles);
    const int row_parts = ceil_div(tiles_, task_tiles);
    workers.for_each(row_parts * groups, [&](int index) {
      const int panel = index % groups * kStreamedPanels;
      run({part_start(tiles_, row_parts, index / groups),
           part_start(tiles_, row_parts, index / groups + 1), panel,
           std::min(panels, panel + kStreamedPanels)});
    });
  }

 private:
  void prepare_row(const InputRows& input, int row) const {
    alignas(Scratch::kLine) std::array<float, kMaxDepth> buffer;
    const int depth = layer_.depth;
    const ptrdiff_t start = input.start + row * input.stride;
    const float* values = buffer.data();
    if (start >= 0 && start + depth <= std::ssize(input.values)) {
      values = &input.values[start];
    } else {
      for (ptrdiff_t i = start; i < start + depth; ++i) {
        buffer[i - start] = i >= 0 && i < std::ssize(input.values) ? input.values[i] : 0;
      }
    }
    if (layer_.norm_gain) {
      kernels_.layer_norm(values, layer_.norm_gain, layer_.norm_bias, depth, buffer.data());
      values = buffer.data();
    }
    if (unrounded_) std::copy_n(values, depth, unrounded_ + static_cast<size_t>(row) * depth);
    kernel_.prepare_row(values, depth, row % kernel_.tile_rows,
                        activations_ + row / kernel_.tile_rows * tile_bytes_);
  }

  void run(const Task& task) const {
    const int group = rows_ <= kStreamedRows ? kStreamedPanels : kernel_.tile_panels;
    const int whole_panels = std::min(task.end_panel, layer_.columns / kPanelColumns);
    for (int panel = task.first_panel; panel < whole_panels; panel += group) {
      multiply_panels(task, panel, std::min(group, whole_panels - panel));
    }
    if (whole_panels < task.end_panel) multiply_edge(task, whole_panels);
    if (unrounded_) add_outliers(task);
    // The kernels have already applied bias, activation and residual to all other columns.
    finish(task, unrounded_ ? task.first_panel : whole_panels);
  }

  size_t stored_panel_bytes() const {
    if (layer_.palette) return layer_.palette->panel_bytes();
    return static_cast<size_t>(layer_.depth) * kPanelColumns * layer_.format->weight_bytes;
  }

  const std::byte* stored(int panel) const {
    return (layer_.palette ? layer_.palette->indices() : layer_.weights) +
           panel * stored_panel_bytes();
  }

  TileProduct job_for(int panel, int count) const {
    TileProduct job{};
    job.depth = layer_.depth;
    job.panels = count;
    job.weights = expands_ ? layer_.palette->panels(panel, count, kernels_) : stored(panel);
    if (reads_nibbles_) job.table = layer_.palette->table();
    if (layer_.scales) job.column_scales = layer_.scales + panel * kPanelColumns;
    return job;
  }

  void set_tile(TileProduct& job, int tile) const {
    job.activations = activations_ + tile * tile_bytes_;
    job.rows = std::min(kernel_.tile_rows, rows_ - tile * kernel_.tile_rows);
  }

  void multiply_tile(const TileProduct& job) const {
    (reads_nibbles_ ? kernel_.multiply_nibbles : kernel_.multiply)(job);
  }

  size_t index_of(int row, int panel) const {
    return static_cast<size_t>(row) * layer_.columns + panel * kPanelColumns;
  }

  void multiply_panels(const Task& task, int panel, int count) const {
    TileProduct job = job_for(panel, count);
    const bool finishes = unrounded_ == nullptr;
    if (finishes && layer_.bias) job.bias = layer_.bias + panel * kPanelColumns;
    if (finishes) job.activation = layer_.activation;
    job.output_stride = layer_.columns;
    for (int tile = task.first_tile; tile < task.end_tile; ++tile) {
      set_tile(job, tile);
      const size_t corner = index_of(tile * kernel_.tile_rows, panel);
      job.output = output_ + corner;
      if (finishes && residual_) job.residual = residual_ + corner;
      // The first tile brings these weights into the cache; the others each prefetch a share of the
      // next panels' weights.
      const int share = tile - task.first_tile - (expands_ ? 0 : 1);
      const size_t ahead = static_cast<size_t>(share) * count * layer_.depth * kPanelColumns;
      const bool fetches = share >= 0 && (panel + 2 * count) * kPanelColumns <= layer_.columns &&
                           ahead / kPrefetchShares < count * stored_panel_bytes();
      job.upcoming = fetches ? stored(panel + count) + ahead / kPrefetchShares : nullptr;
      multiply_tile(job);
    }
  }

  // The matrix's last, padded panel is computed into a buffer, and only its real columns are kept.
  void multiply_edge(const Task& task, int panel) const {
    std::array<float, kMaxTileRows * kPanelColumns> edge;
    TileProduct job = job_for(panel, 1);
    job.output = edge.data();
    job.output_stride = kPanelColumns;
    for (int tile = task.first_tile; tile < task.end_tile; ++tile) {
      set_tile(job, tile);
      multiply_tile(job);
      for (int row = 0; row < job.rows; ++row) {
        std::copy_n(&edge[row * kPanelColumns], layer_.columns % kPanelColumns,
                    output_ + index_of(tile * kernel_.tile_rows + row, panel));
      }
    }
  }

  int end_row(const Task& task) const { return std::min(rows_, task.end_tile * kernel_.tile_rows); }
  int end_column(const Task& task) const {
    return std::min(layer_.columns, task.end_panel * kPanelColumns);
  }

  void add_outliers(const Task& task) const {
    const int row = task.first_tile * kernel_.tile_rows;
    layer_.palette->add_outliers(unrounded_ + static_cast<size_t>(row) * layer_.depth,
                                 end_row(task) - row, task.first_panel * kPanelColumns,
                                 end_column(task), output_ + index_of(row, 0));
  }

  void finish(const Task& task, int first_panel) const {
    const int column = first_panel * kPanelColumns;
    const bool is_plain = !layer_.bias && layer_.activation == Activation::none && !residual_;
    if (column >= end_column(task) || is_plain) return;
    for (int row = task.first_tile * kernel_.tile_rows; row < end_row(task); ++row) {
      const size_t start = index_of(row, first_panel);
      kernels_.finish_row(output_ + start, end_column(task) - column,
                          layer_.bias ? layer_.bias + column : nullptr, layer_.activation,
                          residual_ ? residual_ + start : nullptr);
    }
  }

  const Linear& layer_;
  const Kernels& kernels_;
  const ProductKernel& kernel_;
  int rows_;
  int tiles_;
  size_t tile_bytes_;
  // Multiplies 4-bit indices directly. With more rows, expanding a panel once is less work.
  bool reads_nibbles_;
  bool expands_;
  const float* residual_;
  float* output_;
  std::byte* activations_;
  float* unrounded_ = nullptr;  // the input before quantisation, for a palette's outliers
};

}  // namespace

Work work_of(const Linear& layer, int rows) {
  const double weights = static_cast<double>(layer.depth) * layer.columns;
  const double bytes = layer.palette ? layer.palette->bits() / 8.0 : layer.format->weight_bytes;
  return Work::of({rows, layer.depth, layer.columns}, 2 * weights * rows,
                  layer.format->weight_bytes == 1, weights * bytes);
}

void apply(const Linear& layer, const InputRows& input, const float* residual, float* output,
           const Kernels& kernels, const Workers& workers) {
  if (input.count == 0) return;
  workers.note(work_of(layer, input.count));
  const Product product(layer, input.count, residual, output, kernels);
  product.prepare(input, workers);
  product.multiply(workers);
}

}  // namespace harken::kernels
