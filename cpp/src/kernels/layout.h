#pragma once

// How attention keys lie in memory, and what all weight formats (formats/) share. Bundles store
// these layouts, and they are the same for every instruction set, so a bundle runs on any CPU.

#include <cstdint>

namespace harken::kernels {

// A weight matrix is cut into panels of this many output columns, padded at the end.
constexpr int kPanelColumns = 16;
// A weight matrix's depth is a multiple of kBlockDepth, and at most kMaxDepth.
constexpr int kBlockDepth = 32;
constexpr int kMaxDepth = 8192;

constexpr int kHeadSize = 64;
constexpr int kBlockKeys = 16;

// The keys and values of one head at 16 positions. A window is [head][block] of these.
struct FloatKeyBlock {
  float keys[kHeadSize][kBlockKeys];
  float values[kBlockKeys][kHeadSize];
};

struct Int8KeyBlock {
  int8_t keys[kHeadSize / 2][kBlockKeys][2];
  int8_t values[kBlockKeys / 2][kHeadSize][2];
  float key_scales[kBlockKeys];
  float value_scales[kBlockKeys];
};

constexpr int ceil_div(int value, int divisor) { return (value + divisor - 1) / divisor; }

}  // namespace harken::kernels
