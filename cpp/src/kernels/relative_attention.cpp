#include "kernels/relative_attention.h"

#include <algorithm>
#include <cmath>

#include "kernels/formats/floats.h"
#include "kernels/scratch.h"

namespace harken::kernels {
namespace {

// A few rows of floats times consecutive panels.
void multiply(const ProductKernel& kernel, const float* rows, int count, int depth,
              const std::byte* weights, int weight_bytes, int panels, float* output, int stride) {
  TileProduct job{};
  job.activations = reinterpret_cast<const std::byte*>(rows);
  job.rows = count;
  job.depth = depth;
  job.output_stride = stride;
  for (int panel = 0; panel < panels; panel += kStreamedPanels) {
    job.panels = std::min(kStreamedPanels, panels - panel);
    job.weights = weights + static_cast<size_t>(panel) * depth * kPanelColumns * weight_bytes;
    job.output = output + panel * kPanelColumns;
    kernel.multiply(job);
  }
}

class HeadAttention {
 public:
  HeadAttention(const RelativeAttention& job, int head, const Kernels& kernels)
      : job_(job),
        kernels_(kernels),
        head_(head),
        size_(job.head_size),
        padded_frames_(ceil_div(job.frames, kBlockDepth) * kBlockDepth),
        position_stride_(padded_frames_ + 2 * kPanelColumns) {
    thread_local Scratch scratch;
    const size_t packed = static_cast<size_t>(padded_frames_) * size_;
    keys_ = scratch.reserve<float>(2 * packed +
                                   kFloatTileRows * (size_ + padded_frames_ + position_stride_));
    values_ = keys_ + packed;
    queries_ = values_ + packed;
    scores_ = queries_ + kFloatTileRows * size_;
    position_scores_ = scores_ + kFloatTileRows * padded_frames_;
    pack();
  }

  void attend_tile(int first_row, int rows, float* output) const {
    load_queries(first_row, rows, job_.content_bias);
    multiply(kernels_.fp32, queries_, rows, size_, reinterpret_cast<std::byte*>(keys_),
             sizeof(float), ceil_div(job_.frames, kPanelColumns), scores_, padded_frames_);
    add_position_scores(first_row, rows);
    for (int row = 0; row < rows; ++row) {
      constexpr float kMasked = -1e30F;
      float* scores = scores_ + row * padded_frames_;
      std::fill(scores + job_.frames, scores + padded_frames_, kMasked);
      kernels_.softmax(scores, padded_frames_);
    }
    const int width = job_.heads * size_;
    multiply(kernels_.fp32, scores_, rows, padded_frames_, reinterpret_cast<std::byte*>(values_),
             sizeof(float), size_ / kPanelColumns,
             output + static_cast<size_t>(first_row) * width + head_ * size_, width);
  }

 private:
  // The keys become a matrix with a column for each frame, and the values one with a row for each.
  void pack() const {
    for (int frame = 0; frame < padded_frames_; ++frame) {
      float* keys = keys_ + frame / kPanelColumns * size_ * kPanelColumns + frame % kPanelColumns;
      const bool is_real = frame < job_.frames;
      const float* key = job_.keys_and_values + head_ * size_ +
                         static_cast<size_t>(is_real ? frame : 0) * job_.key_stride;
      const float* value = key + job_.heads * size_;
      for (int d = 0; d < size_; ++d) keys[d * kPanelColumns] = key[d];
      for (int d = 0; d < size_; d += kPanelColumns) {
        float* values = values_ + d * padded_frames_ + frame * kPanelColumns;
        for (int i = 0; i < kPanelColumns; ++i) values[i] = is_real ? value[d + i] : 0;
      }
    }
  }

  void load_queries(int first_row, int rows, const float* biases) const {
    const float scale = 1 / std::sqrt(static_cast<float>(size_));
    const float* bias = biases + head_ * size_;
    for (int row = 0; row < rows; ++row) {
      const float* query =
          job_.queries + static_cast<size_t>(first_row + row) * job_.query_stride + head_ * size_;
      for (int d = 0; d < size_; ++d) queries_[row * size_ + d] = (query[d] + bias[d]) * scale;
    }
  }

  void add_position_scores(int first_row, int rows) const {
    // The column of the first query's distance to the first key. Later queries start further left.
    const int column = job_.reach - 1 - (job_.frames - job_.rows + first_row);
    const int first_panel = (column - (rows - 1)) / kPanelColumns;
    const int end_panel = ceil_div(column + job_.frames, kPanelColumns);
    const WeightFormat& format = *job_.position_format;
    const size_t skipped = head_ * position_columns(job_.reach) + first_panel * kPanelColumns;
    load_queries(first_row, rows, job_.position_bias);
    multiply(kernels_.*format.kernel, queries_, rows, size_,
             job_.positions + skipped * size_ * format.weight_bytes, format.weight_bytes,
             end_panel - first_panel, position_scores_, position_stride_);
    for (int row = 0; row < rows; ++row) {
      const float* shifted =
          position_scores_ + row * position_stride_ + column - row - first_panel * kPanelColumns;
      float* scores = scores_ + row * padded_frames_;
      for (int frame = 0; frame < job_.frames; ++frame) scores[frame] += shifted[frame];
    }
  }

  const RelativeAttention& job_;
  const Kernels& kernels_;
  int head_;
  int size_;
  int padded_frames_;
  int position_stride_;
  float* keys_;
  float* values_;
  float* queries_;
  float* scores_;
  float* position_scores_;
};

}  // namespace

void attend(const RelativeAttention& job, float* output, const Kernels& kernels,
            const Workers& workers) {
  // Each part packs its head's keys again, so use only enough parts to occupy the threads.
  const int tiles = ceil_div(job.rows, kFloatTileRows);
  const int parts = std::min(tiles, ceil_div(workers.count(), job.heads));
  workers.for_each(job.heads * parts, [&](int task) {
    const HeadAttention head(job, task / parts, kernels);
    const int end = part_start(tiles, parts, task % parts + 1);
    for (int tile = part_start(tiles, parts, task % parts); tile < end; ++tile) {
      const int first = tile * kFloatTileRows;
      head.attend_tile(first, std::min(kFloatTileRows, job.rows - first), output);
    }
  });
}

}  // namespace harken::kernels
