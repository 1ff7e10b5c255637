#include "kernels/attention.h"

#include <algorithm>

#include "kernels/key_blocks.h"

namespace harken::kernels {
namespace {

constexpr int kTaskRows = 16 * kTileRows;

void attend_head(const float* queries, int stride, const WindowKeys& keys, int head, int first_row,
                 int end_row, std::span<float* const> scores, float* output,
                 const Kernels& kernels) {
  const KeyLayout& layout = keys.front().layout;
  AttentionTile tile{};
  tile.query_stride = stride;
  tile.output_stride = layout.heads * kHeadSize;
  for (KeySpan* span = tile.spans; const KeyRange& range : keys) {
    if (range.first < range.end) *span++ = range.of_head(head);
  }
  for (int row = first_row; row < end_row; row += kTileRows) {
    tile.rows = std::min(kTileRows, end_row - row);
    tile.queries = queries + static_cast<size_t>(row) * stride + head * kHeadSize;
    tile.output = output + static_cast<size_t>(row) * tile.output_stride + head * kHeadSize;
    for (int r = 0; !scores.empty() && r < tile.rows; ++r) {
      tile.scores[r] = scores[(row + r) * layout.heads + head];
    }
    (layout.int8 ? kernels.attend_int8 : kernels.attend_float)(tile);
  }
}

template <class Block>
void unpack_blocks(const std::byte* packed, const KeyLayout& layout, float* rows) {
  const size_t width = layout.heads * kHeadSize;
  for (int p = 0; p < layout.positions; ++p) {
    for (int head = 0; head < layout.heads; ++head) {
      const Block& block =
          reinterpret_cast<const Block*>(packed + head * layout.head_bytes())[p / kBlockKeys];
      float* keys = rows + 2 * width * p + head * kHeadSize;
      for (int d = 0; d < kHeadSize; ++d) {
        keys[d] = key_at(block, p % kBlockKeys, d);
        keys[width + d] = value_at(block, p % kBlockKeys, d);
      }
    }
  }
}

}  // namespace

KeySpan KeyRange::of_head(int head) const {
  const int block = first / kBlockKeys;
  return {packed + head * layout.head_bytes() + block * layout.block_bytes(),
          first - block * kBlockKeys, end - block * kBlockKeys,
          doublings ? doublings + block * kBlockKeys : nullptr};
}

void pack_keys(const float* projected, int stride, const KeyLayout& layout, std::byte* packed,
               const Kernels& kernels, const Workers& workers, int first_block) {
  const auto pack = layout.int8 ? kernels.pack_int8 : kernels.pack_float;
  workers.for_each(ceil_div(layout.positions, kBlockKeys) - first_block, [&](int task) {
    const int block = first_block + task;
    const int first = block * kBlockKeys;
    for (int head = 0; head < layout.heads; ++head) {
      const float* keys = projected + static_cast<size_t>(first) * stride + head * kHeadSize;
      pack(keys, keys + layout.heads * kHeadSize, stride,
           std::min(kBlockKeys, layout.positions - first),
           packed + head * layout.head_bytes() + block * layout.block_bytes());
    }
  });
}

void unpack_keys(const std::byte* packed, const KeyLayout& layout, float* rows) {
  (layout.int8 ? unpack_blocks<Int8KeyBlock> : unpack_blocks<FloatKeyBlock>)(packed, layout, rows);
}

Work work_of(const QueryGroup& group) {
  const KeyLayout& layout = group.keys.front().layout;
  int keys = 0;
  for (const KeyRange& range : group.keys) keys += range.end - range.first;
  const int width = layout.heads * kHeadSize;
  return Work::of({group.rows, width, keys}, 4.0 * group.rows * width * keys, layout.int8,
                  2.0 * keys * width * (layout.int8 ? 1 : 4));
}

void attend(const float* queries, int stride, std::span<const QueryGroup> groups,
            std::span<float* const> scores, float* output, const Kernels& kernels,
            const Workers& workers) {
  const int heads = groups.front().keys.front().layout.heads;
  for (const QueryGroup& group : groups) workers.note(work_of(group));
  int longest = 0;
  for (const QueryGroup& group : groups) longest = std::max(longest, group.rows);
  const int parts = ceil_div(longest, kTaskRows);
  // One task runs a head for all groups, so that the head's cached silence is read from memory
  // once.
  workers.for_each(heads * parts, [&](int task) {
    for (const QueryGroup& group : groups) {
      const int first = task % parts * kTaskRows;
      attend_head(queries, stride, group.keys, task / parts, group.first_row + first,
                  group.first_row + std::min(group.rows, first + kTaskRows), scores, output,
                  kernels);
    }
  });
}

}  // namespace harken::kernels
