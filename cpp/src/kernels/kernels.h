#pragma once

// The innermost loops, once for each instruction set. None of them lets a row's result depend on
// the other rows of its tile, which is what makes logits independent of batching and drafting.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "kernels/layout.h"

namespace harken::kernels {

// One core reads memory a third faster as several streams than as one.
constexpr int kStreamedPanels = 4;

// Up to kTileRows rows times up to kStreamedPanels adjacent panels.
struct TileProduct {
  const void* activations;  // a tile of ActivationBlock for int8; else rows x depth floats
  const float* row_scales;  // int8 only
  int rows;
  int depth;
  int panels;
  const std::byte* weights;
  const float* column_scales;  // int8 only
  // Weights needed soon, to fetch meanwhile at a line per block and panel. May be null.
  const std::byte* upcoming;
  float* output;
  int output_stride;
};

// The positions from `first` up to `end` in consecutive key blocks of one head.
struct KeySpan {
  const std::byte* blocks = nullptr;
  int first = 0;  // within the first block
  int end = 0;
  int doublings = 0;  // each key counts as 2^doublings alike
};

// A window's own keys, the cached silence just after them, and the pooled silence beyond.
constexpr int kKeySpans = 3;

// Up to kTileRows queries of one head.
struct AttentionTile {
  const float* queries;
  int query_stride;
  int rows;
  KeySpan spans[kKeySpans];  // unused ones come last
  float* output;
  int output_stride;
  float* scores[kTileRows];  // where set, receives the row's scores over the first span
};

// One query over the tokens up to its own. A token's keys are at `offset` in its cell.
struct HistoryAttention {
  const float* query;
  const float* const* cells;
  int count;
  size_t key_offset;
  size_t value_offset;
  int heads;
  float* scratch;  // heads x count, rounded up to a multiple of 8
  float* output;
};

struct Kernels {
  const char* name;

  // `size` is a multiple of kBlockDepth in these two.
  void (*layer_norm)(const float* input, const float* gain, const float* bias, int size,
                     float* output);
  // Fills every kTileRows-th block, and returns the row's scale.
  float (*quantise_row)(const float* input, int size, ActivationBlock* blocks);

  void (*multiply_fp32)(const TileProduct&);
  void (*multiply_fp16)(const TileProduct&);
  void (*multiply_int8)(const TileProduct&);
  // Turns `count` indices of 2, 3, 4 or 6 bits into int8 weights, in whole groups.
  void (*expand_palette)(const std::byte* indices, int bits, const std::byte* table, int count,
                         std::byte* weights);
  // row = gelu(row + bias) + residual, each part if asked for. `size` is a multiple of 8.
  void (*finish_row)(float* row, int size, const float* bias, bool gelu, const float* residual);

  // Packs up to kBlockKeys positions of one head.
  void (*pack_float)(const float* keys, const float* values, int stride, int count, void* block);
  void (*pack_int8)(const float* keys, const float* values, int stride, int count, void* block);
  void (*attend_float)(const AttentionTile&);
  void (*attend_int8)(const AttentionTile&);
  void (*attend_history)(const HistoryAttention&);

  float (*maximum)(const float* values, int size);
  // The sum of exp(value - shift), where no value is above `shift`.
  float (*sum_exp)(const float* values, int size, float shift);
};

// Plain C++: the reference for the others, and the fallback on CPUs that have none of theirs.
const Kernels& portable();

// The sets that this CPU can run, slowest first.
std::vector<const Kernels*> supported();
// The supported set of that name, or the fastest if the name is empty. Throws for any other name.
const Kernels& choose(std::string_view name);
// The set that HARKEN_KERNELS chooses, read once.
const Kernels& best();

}  // namespace harken::kernels
