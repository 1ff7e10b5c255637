#include "kernels/byte_attention.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/scratch.h"

namespace harken::kernels {
namespace {

// A multiple of every kernel's tile height.
constexpr int kRowStep = 48;

// Each two lines of byte pairs become one line of fours.
template <int kLines, int kWidth>
void join_pairs(const int8_t (&pairs)[kLines][kWidth][2], int8_t (&fours)[kLines / 2][kWidth][4]) {
  for (int line = 0; line < kLines / 2; ++line) {
    uint16_t halves[2][kWidth];
    uint32_t words[kWidth];
    std::memcpy(halves, pairs[2 * line], sizeof halves);
    for (int i = 0; i < kWidth; ++i) words[i] = halves[0][i] | uint32_t{halves[1][i]} << 16;
    std::memcpy(fours[line], words, sizeof words);
  }
}

// `factor` times each column's sum.
template <int kLines, int kWidth>
void sum_columns(const int8_t (&pairs)[kLines][kWidth][2], int factor, int32_t (&sums)[kWidth]) {
  int16_t halves[2 * kWidth] = {};
  for (const auto& line : pairs) {
    const auto* bytes = reinterpret_cast<const int8_t*>(line);
    for (int i = 0; i < 2 * kWidth; ++i) halves[i] += bytes[i];
  }
  for (int i = 0; i < kWidth; ++i) sums[i] = factor * (halves[2 * i] + halves[2 * i + 1]);
}

// Only the keys from `first` up to `end` count.
void regroup(const Int8KeyBlock& stored, int first, int end, const float* doublings,
             ByteKeyBlock& block) {
  join_pairs(stored.keys, block.keys);
  join_pairs(stored.values, block.values);
  sum_columns(stored.keys, -128, block.key_starts);
  sum_columns(stored.values, 128, block.value_starts);
  for (int key = 0; key < kBlockKeys; ++key) {
    // The floor keeps a kernel's smallest weight negligible even after division by this scale.
    const float value_scale = std::max(stored.value_scales[key], 1e-9F);
    const bool counts = key >= first && key < end;
    block.key_scales[key] = stored.key_scales[key];
    block.biases[key] = counts ? std::log2(value_scale) + (doublings ? doublings[key] : 0) : -1e30F;
    block.value_inverses[key] = counts ? 1 / value_scale : 0;
  }
}

std::span<const ByteKeyBlock> regroup(const WindowKeys& keys, int head) {
  thread_local Scratch scratch;
  size_t most = 0;
  for (const KeyRange& range : keys) most += ceil_div(range.layout.positions, kBlockKeys);
  auto* blocks = scratch.reserve<ByteKeyBlock>(most);
  size_t count = 0;
  for (const KeyRange& range : keys) {
    if (range.first >= range.end) continue;
    const KeySpan span = range.of_head(head);
    const auto* stored = reinterpret_cast<const Int8KeyBlock*>(span.blocks);
    for (int first = 0; first < span.end; first += kBlockKeys) {
      regroup(*stored++, span.first - first, span.end - first,
              span.doublings ? span.doublings + first : nullptr, blocks[count++]);
    }
  }
  return {blocks, count};
}

}  // namespace

void attend_in_bytes(const float* queries, int stride, std::span<const QueryGroup> groups,
                     float* output, const Kernels& kernels, const Workers& workers) {
  if (kernels.attend_in_bytes == nullptr) {
    return attend(queries, stride, groups, {}, output, kernels, workers);
  }
  const int heads = groups.front().keys.front().layout.heads;
  for (const QueryGroup& group : groups) workers.note(work_of(group));
  const int units = heads * static_cast<int>(groups.size());
  // Each part repeats the regrouping of its head's keys, so use only enough parts to balance the
  // threads.
  const int parts = units % workers.count() == 0 ? 1 : ceil_div(4 * workers.count(), units);
  workers.for_each(units * parts, [&](int task) {
    const QueryGroup& group = groups[task / parts / heads];
    const int head = task / parts % heads;
    const auto row_at = [&](int part) {
      return std::min(group.rows,
                      kRowStep * part_start(ceil_div(group.rows, kRowStep), parts, part));
    };
    const int rows = row_at(task % parts + 1) - row_at(task % parts);
    if (rows == 0) return;
    const size_t row = group.first_row + row_at(task % parts);
    const std::span<const ByteKeyBlock> blocks = regroup(group.keys, head);
    kernels.attend_in_bytes({.queries = queries + row * stride + head * kHeadSize,
                             .query_stride = stride,
                             .rows = rows,
                             .blocks = blocks.data(),
                             .block_count = static_cast<int>(blocks.size()),
                             .output = output + (row * heads + head) * kHeadSize,
                             .output_stride = heads * kHeadSize});
  });
}

}  // namespace harken::kernels
