#pragma once

// Self-attention with relative positions, as in Transformer-XL and the Conformer. Query i scores
// key j as ((q + u) . k + (q + v) . p[j - i]) / sqrt(head size). All three of its products run on
// the shared kernels: in rotated int8 if the positions are, and otherwise in floats.

#include "kernels/formats/format.h"
#include "kernels/kernels.h"
#include "kernels/workers.h"

namespace harken::kernels {

struct RelativeAttention {
  int heads;
  int head_size;  // a multiple of the positions' depth step

  // The queries belong to the last `rows` of the frames.
  const float* queries;
  int query_stride;
  int rows;
  // Each of the `frames` rows holds the keys of all heads, then their values.
  const float* keys_and_values;
  int key_stride;
  int frames;  // at most `reach`

  const float* content_bias;   // u
  const float* position_bias;  // v
  // For each head, a matrix of position_columns(reach) columns. Column c is p[c - reach + 1].
  const WeightFormat* position_format;
  const std::byte* positions;
  const float* position_scales;
  int reach;
};

constexpr int position_columns(int reach) {
  return ceil_div(2 * reach - 1, kPanelColumns) * kPanelColumns;
}

// `output` is rows x (heads * head_size).
void attend(const RelativeAttention& job, float* output, const Kernels& kernels,
            const Workers& workers);

}  // namespace harken::kernels
