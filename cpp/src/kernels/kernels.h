#pragma once

// The innermost loops, once for each instruction set. None of them lets a row's result depend on
// the other rows of its tile, which is what makes logits independent of batching and drafting.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "kernels/conformer.h"
#include "kernels/layout.h"
#include "kernels/product.h"

namespace harken::kernels {

// Queries that share one pass over the keys.
constexpr int kTileRows = 6;

// The positions from `first` up to `end` in consecutive key blocks of one head.
struct KeySpan {
  const std::byte* blocks = nullptr;
  int first = 0;  // within the first block
  int end = 0;
  const float* doublings = nullptr;  // if set, key i counts 2^doublings[i] times
};

// A window's own keys, and those of its padding in up to two parts.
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

// An Int8KeyBlock regrouped for byte dot products. A value's scale is folded into its weight.
struct ByteKeyBlock {
  int8_t keys[kHeadSize / 4][kBlockKeys][4];
  int8_t values[kBlockKeys / 4][kHeadSize][4];
  int32_t key_starts[kBlockKeys];   // -128 times each key's sum, for unsigned queries
  int32_t value_starts[kHeadSize];  // 128 times each dimension's sum, for signed weights
  float key_scales[kBlockKeys];
  float biases[kBlockKeys];          // log2 of (the value's scale x the keys that it stands for)
  float value_inverses[kBlockKeys];  // 1 / the value's scale; 0 for a key outside the range
};

// Any number of queries of one head.
struct ByteAttention {
  const float* queries;
  int query_stride;
  int rows;
  const ByteKeyBlock* blocks;
  int block_count;
  float* output;
  int output_stride;
};

// One query over the tokens up to its own. A token's keys and values are at `key_offset` and
// `value_offset` in its cell.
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

// Loops that do nothing but one kind of work, to find how fast the CPU can do it. They return how
// many operations or bytes that was, and write to `sink` so that the compiler keeps them.
struct PeakLoops {
  static constexpr int kSinkSize = 16;

  double (*floats)(int rounds, float* sink);
  double (*bytes)(int rounds, float* sink);
  // Reads `count` values, a multiple of 1024, as several streams.
  double (*read)(const float* values, size_t count, float* sink);
};

struct Kernels {
  const char* name;

  // `size` is a multiple of kBlockDepth. The output may be the input.
  void (*layer_norm)(const float* input, const float* gain, const float* bias, int size,
                     float* output);

  ProductKernel fp32;
  ProductKernel fp16;
  ProductKernel grouped_int8;
  ProductKernel rotated_int8;
  // Turns `count` indices of 2, 3, 4 or 6 bits into int8 weights, in whole groups.
  void (*expand_palette)(const std::byte* indices, int bits, const std::byte* table, int count,
                         std::byte* weights);
  // row = activation(row + bias) + residual, each part if asked for. `size` is a multiple of 8.
  void (*finish_row)(float* row, int size, const float* bias, Activation activation,
                     const float* residual);

  // Packs up to kBlockKeys positions of one head.
  void (*pack_float)(const float* keys, const float* values, int stride, int count, void* block);
  void (*pack_int8)(const float* keys, const float* values, int stride, int count, void* block);
  void (*attend_float)(const AttentionTile&);
  void (*attend_int8)(const AttentionTile&);
  void (*attend_in_bytes)(const ByteAttention&);  // null without dot products of bytes
  void (*attend_history)(const HistoryAttention&);

  float (*maximum)(const float* values, int size);
  // The sum of exp(value - shift), where no value is above `shift`.
  float (*sum_exp)(const float* values, int size, float shift);

  ConformerKernels conformer;
  PeakLoops peaks;
};

// Plain C++: the reference for the other sets, and the fallback on CPUs that can run none of them.
const Kernels& portable();

// The sets that this CPU can run, slowest first.
std::vector<const Kernels*> supported();
// The supported set of that name, or the fastest if the name is empty. Throws for any other name.
const Kernels& choose(std::string_view name);
// The set that HARKEN_KERNELS chooses, read once.
const Kernels& best();

}  // namespace harken::kernels
