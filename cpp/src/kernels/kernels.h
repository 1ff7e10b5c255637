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

// Consecutive key blocks of one head. Only the last may be partly filled.
struct KeySpan {
  const std::byte* blocks = nullptr;
  int count = 0;  // positions
};

// Up to kTileRows queries of one head, over a window's own keys and then the shared cached ones.
struct AttentionTile {
  const float* queries;
  int query_stride;
  int rows;
  KeySpan live;
  KeySpan tail;
  float* output;
  int output_stride;
  float* scores[kTileRows];  // where set, receives the row's scores over the live keys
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
