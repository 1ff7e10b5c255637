#pragma once

#include <array>
#include <span>

#include "kernels/kernels.h"
#include "kernels/workers.h"

namespace harken::kernels {

// The packed keys and values of one attention layer, as [head][block].
struct KeyLayout {
  int heads = 0;
  int positions = 0;
  bool int8 = false;

  size_t block_bytes() const { return int8 ? sizeof(Int8KeyBlock) : sizeof(FloatKeyBlock); }
  size_t head_bytes() const { return ceil_div(positions, kBlockKeys) * block_bytes(); }
  size_t bytes() const { return heads * head_bytes(); }
};

// The positions from `first` up to `end` of packed keys.
struct KeyRange {
  KeyLayout layout;
  const std::byte* packed = nullptr;
  int first = 0;
  int end = 0;
  const float* doublings = nullptr;  // if set, the key at position i counts 2^doublings[i] times

  KeySpan of_head(int head) const;
};

// What a query attends to: a window's own keys, then those that stand for its padding.
using WindowKeys = std::array<KeyRange, kKeySpans>;

// Each row of `projected` holds the keys of all heads, then their values. Positions before
// `first_block` are left as they are.
void pack_keys(const float* projected, int stride, const KeyLayout& layout, std::byte* packed,
               const Kernels& kernels, const Workers& workers, int first_block = 0);

// The inverse, into rows that lie side by side.
void unpack_keys(const std::byte* packed, const KeyLayout& layout, float* rows);

// Adjacent queries over one window.
struct QueryGroup {
  int first_row = 0;
  int rows = 0;
  WindowKeys keys;
};

Work work_of(const QueryGroup& group);

// `scores` is empty, or has rows x heads pointers. Each that is not null receives that head's
// scores over the first key range, which must then start at 0.
void attend(const float* queries, int stride, std::span<const QueryGroup> groups,
            std::span<float* const> scores, float* output, const Kernels& kernels,
            const Workers& workers);

}  // namespace harken::kernels
