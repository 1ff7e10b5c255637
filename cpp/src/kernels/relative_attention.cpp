#include "kernels/relative_attention.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "kernels/formats/floats.h"
#include "kernels/formats/rotated_int8.h"
#include "kernels/scratch.h"

namespace harken::kernels {
namespace {

// Consecutive panels of weights.
struct Panels {
  const WeightFormat* format;
  int depth;
  const std::byte* weights;
  const float* scales;
  const float* bias = nullptr;

  size_t panel_bytes() const { return size_t{kPanelColumns} * depth * format->weight_bytes; }

  Panels from(int panel) const {
    return {format, depth, weights + panel * panel_bytes(),
            scales ? scales + panel * kPanelColumns : nullptr,
            bias ? bias + panel * kPanelColumns : nullptr};
  }
};

// Keys or values as the weights of a product, in this thread's memory.
class PackedPanels {
 public:
  // `fill(index, floats)` writes each panel in fp32.
  template <class Fill>
  Panels pack(const WeightFormat& format, int depth, int count, const Kernels& kernels, Fill fill) {
    const size_t size = size_t{kPanelColumns} * depth;
    std::byte* weights = weights_.reserve(count * size * format.weight_bytes);
    if (!format.has_scales) {
      for (int i = 0; i < count; ++i) fill(i, reinterpret_cast<float*>(weights) + i * size);
      return {&format, depth, weights, nullptr};
    }
    auto* floats = floats_.reserve<float>(size + count * kPanelColumns);
    float* scales = floats + size;
    for (int i = 0; i < count; ++i) {
      fill(i, floats);
      kernels.conformer.quantise_panel(floats, depth, weights + i * size,
                                       scales + i * kPanelColumns);
    }
    return {&format, depth, weights, scales};
  }

 private:
  Scratch weights_;
  Scratch floats_;
};

const WeightFormat& packed_format(const RelativeAttention& job) {
  return job.position_format->has_scales ? kRotatedInt8 : kFp32;
}

class HeadAttention {
 public:
  HeadAttention(const RelativeAttention& job, int head, const Kernels& kernels)
      : job_(job),
        kernels_(kernels),
        format_(packed_format(job)),
        kernel_(kernels.*format_.kernel),
        start_(head * job.head_size),
        padded_frames_(ceil_div(job.frames, format_.depth_step) * format_.depth_step),
        stride_(padded_frames_ + kMaxTileRows + 2 * kPanelColumns),
        positions_(
            Panels{job.position_format, job.head_size, job.positions, job.position_scales}.from(
                head * position_columns(job.reach) / kPanelColumns)) {
    thread_local Scratch floats;
    thread_local Scratch tile;
    row_ = floats.reserve<float>(2 * job.head_size + kernel_.tile_rows * (stride_ + 1));
    value_mean_ = row_ + job.head_size;
    scores_ = value_mean_ + job.head_size;
    tile_ = tile.reserve(kernel_.tile_bytes(std::max(padded_frames_, job.head_size)));
    keys_ = pack_keys();
    values_ = pack_values();
  }

  void attend_tile(int first_row, int rows, float* output) const {
    float* scores = score_positions(first_row, rows);
    load_queries(first_row, rows, job_.content_bias);
    multiply(rows, keys_, ceil_div(job_.frames, kPanelColumns), scores, scores, stride_);
    for (int row = 0; row < rows; ++row, scores += stride_) {
      constexpr float kMasked = -1e30F;
      std::fill(scores + job_.frames, scores + padded_frames_, kMasked);
      kernels_.conformer.softmax(scores, padded_frames_);
      kernel_.prepare_row(scores, padded_frames_, row, tile_);
    }
    const int width = job_.heads * job_.head_size;
    multiply(rows, values_, job_.head_size / kPanelColumns, nullptr,
             output + static_cast<size_t>(first_row) * width + start_, width);
  }

 private:
  const float* key(int frame) const {
    return job_.keys_and_values + static_cast<size_t>(frame) * job_.key_stride + start_;
  }

  // A column for each frame. The softmax ignores what all keys share, so their mean is taken out,
  // which leaves less to round.
  Panels pack_keys() const {
    thread_local PackedPanels packed;
    const int size = job_.head_size;
    const float* mean = row_;
    kernels_.conformer.average_rows(key(0), job_.key_stride, job_.frames, size, row_);
    const int count = ceil_div(job_.frames, kPanelColumns);
    return packed.pack(format_, size, count, kernels_, [&](int index, float* panel) {
      const int first = index * kPanelColumns;
      kernels_.conformer.transpose_panel(key(first), job_.key_stride, job_.frames - first, mean,
                                         size, panel);
    });
  }

  // A row for each frame. The weights add up to one, so the values' mean can be the product's bias.
  Panels pack_values() const {
    thread_local PackedPanels packed;
    const int width = job_.heads * job_.head_size;
    kernels_.conformer.average_rows(key(0) + width, job_.key_stride, job_.frames, job_.head_size,
                                    value_mean_);
    const int count = job_.head_size / kPanelColumns;
    Panels panels =
        packed.pack(format_, padded_frames_, count, kernels_, [&](int index, float* panel) {
          std::array<float, kPanelColumns> mean;
          std::copy_n(value_mean_ + index * kPanelColumns, kPanelColumns, mean.begin());
          for (int frame = 0; frame < job_.frames; ++frame, panel += kPanelColumns) {
            const float* values = key(frame) + width + index * kPanelColumns;
            std::transform(values, values + kPanelColumns, mean.begin(), panel, std::minus());
          }
          std::fill_n(panel, (padded_frames_ - job_.frames) * kPanelColumns, 0.0F);
        });
    panels.bias = value_mean_;
    return panels;
  }

  void load_queries(int first_row, int rows, const float* biases) const {
    const int size = job_.head_size;
    const float scale = 1 / std::sqrt(static_cast<float>(size));
    for (int row = 0; row < rows; ++row) {
      const float* query =
          job_.queries + static_cast<size_t>(first_row + row) * job_.query_stride + start_;
      for (int d = 0; d < size; ++d) row_[d] = (query[d] + biases[start_ + d]) * scale;
      kernel_.prepare_row(row_, size, row, tile_);
    }
  }

  // Returns the first query's score for the first key. Each later query reads the positions from
  // one column further left, so writing its row one float further right lines the keys up.
  float* score_positions(int first_row, int rows) const {
    const int column = job_.reach - 1 - (job_.frames - job_.rows + first_row);
    const int first_panel = (column - (rows - 1)) / kPanelColumns;
    const int end_panel = ceil_div(column + job_.frames, kPanelColumns);
    load_queries(first_row, rows, job_.position_bias);
    multiply(rows, positions_.from(first_panel), end_panel - first_panel, nullptr, scores_,
             stride_ + 1);
    return scores_ + column - first_panel * kPanelColumns;
  }

  // output = the tile * `count` panels + residual
  void multiply(int rows, const Panels& panels, int count, const float* residual, float* output,
                int stride) const {
    for (int first = 0; first < count; first += kStreamedPanels) {
      const Panels part = panels.from(first);
      (kernels_.*panels.format->kernel)
          .multiply({.activations = tile_,
                     .rows = rows,
                     .depth = panels.depth,
                     .panels = std::min(kStreamedPanels, count - first),
                     .weights = part.weights,
                     .column_scales = part.scales,
                     .bias = part.bias,
                     .residual = residual ? residual + first * kPanelColumns : nullptr,
                     .output = output + first * kPanelColumns,
                     .output_stride = stride});
    }
  }

  const RelativeAttention& job_;
  const Kernels& kernels_;
  const WeightFormat& format_;
  const ProductKernel& kernel_;
  int start_;  // the head's first column
  int padded_frames_;
  int stride_;  // of the scores
  Panels positions_;
  Panels keys_{};
  Panels values_{};
  float* row_;  // one head's worth
  float* value_mean_;
  float* scores_;
  std::byte* tile_;
};

}  // namespace

void attend(const RelativeAttention& job, float* output, const Kernels& kernels,
            const Workers& workers) {
  const int tile_rows = (kernels.*packed_format(job).kernel).tile_rows;
  const int tiles = ceil_div(job.rows, tile_rows);
  const int width = job.heads * job.head_size;
  const int bytes = job.position_format->weight_bytes;
  workers.note(Work::of({job.rows, width, job.frames}, 6.0 * job.rows * width * job.frames,
                        bytes == 1, 1.0 * (job.rows + job.frames) * width * bytes));
  // Each part packs its head's keys again, so use only enough parts to occupy the threads.
  const int parts = std::min(tiles, ceil_div(workers.count(), job.heads));
  workers.for_each(job.heads * parts, [&](int task) {
    const HeadAttention head(job, task / parts, kernels);
    const int end = part_start(tiles, parts, task % parts + 1);
    for (int tile = part_start(tiles, parts, task % parts); tile < end; ++tile) {
      const int first = tile * tile_rows;
      head.attend_tile(first, std::min(tile_rows, job.rows - first), output);
    }
  });
}

}  // namespace harken::kernels
