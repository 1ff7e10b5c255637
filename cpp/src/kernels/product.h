#pragma once

// What a matrix product asks of an instruction set.

#include <cstddef>

#include "kernels/layout.h"

namespace harken::kernels {

// One core reads memory a third faster as several streams than as one.
constexpr int kStreamedPanels = 4;
// A call prefetches 1 / kPrefetchShares of the bytes that its own panels would have in int8.
constexpr int kPrefetchShares = 8;
constexpr int kMaxTileRows = 32;
constexpr int kNibbleRows = 6;

// The values are those that graphs store.
enum class Activation { none, gelu, silu, relu };

// output = activation(activations * weights + bias) + residual, for one tile of rows and up to
// kStreamedPanels adjacent panels.
struct TileProduct {
  const std::byte* activations;
  int rows;
  int depth;
  int panels;
  const std::byte* weights;
  const std::byte* table;      // of a palette, when `weights` are its indices
  const float* column_scales;  // of int8 weights
  const std::byte* upcoming;   // weights that are needed soon; may be null
  const float* bias;           // may be null
  Activation activation;
  const float* residual;  // may be null; it has the output's stride
  float* output;
  int output_stride;
};

// One instruction set's product for one weight format. The size of a tile, and the form that
// activations take in it, are the kernel's own choice.
struct ProductKernel {
  int tile_rows;
  int tile_panels;  // the best number when the weights come from the cache
  int task_tiles;   // how many tiles should pass over a panel before the next is loaded
  size_t (*tile_bytes)(int depth);
  void (*prepare_row)(const float* input, int depth, int row, std::byte* tile);
  void (*multiply)(const TileProduct&);
  // The same for a palette of 4 bits, without expanding it first. May be null.
  // It is given at most kNibbleRows rows.
  void (*multiply_nibbles)(const TileProduct&);
};

}  // namespace harken::kernels
