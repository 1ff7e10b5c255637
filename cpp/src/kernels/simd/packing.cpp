#include "kernels/simd/attention.h"

namespace harken::kernels::simd {
namespace {

float quantise_head(const float* head, void* bytes) {
  const float scale = head_peak(head) / 127;
  store_bytes(bytes, to_bytes(head, splat(1 / scale)));
  store_bytes(static_cast<char*>(bytes) + 32, to_bytes(head + 32, splat(1 / scale)));
  return scale;
}

}  // namespace

void pack_int8(const float* keys, const float* values, int stride, int count, void* destination) {
  auto& block = *static_cast<Int8KeyBlock*>(destination);
  alignas(32) int16_t key_pairs[kBlockKeys][kHeadSize / 2];
  alignas(32) int8_t value_bytes[kBlockKeys][kHeadSize];
  const float nothing[kHeadSize] = {};
  // The rows lie too far apart for the hardware prefetcher, so prefetch the next head's part of
  // each.
  for (int p = 0; p < count; ++p) {
    for (int d = kHeadSize; d < 2 * kHeadSize; d += kLine / sizeof(float)) {
      prefetch(keys + p * stride + d);
      prefetch(values + p * stride + d);
    }
  }
  for (int p = 0; p < kBlockKeys; ++p) {
    block.key_scales[p] = quantise_head(p < count ? keys + p * stride : nothing, key_pairs[p]);
    block.value_scales[p] =
        quantise_head(p < count ? values + p * stride : nothing, value_bytes[p]);
  }
  for (int d = 0; d < kHeadSize / 2; ++d) {
    HARKEN_UNROLL
    for (int p = 0; p < kBlockKeys; ++p) std::memcpy(block.keys[d][p], &key_pairs[p][d], 2);
  }
  for (int p = 0; p < kBlockKeys; p += 2) {
    for (int d = 0; d < kHeadSize; d += 32) {
      store_interleaved(block.values[p / 2][d], load_bytes(value_bytes[p] + d),
                        load_bytes(value_bytes[p + 1] + d));
    }
  }
}

}  // namespace harken::kernels::simd
