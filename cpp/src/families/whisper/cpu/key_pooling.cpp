#include "families/whisper/cpu/key_pooling.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace harken::onnx {
namespace {

using kernels::kHeadSize;
using Key = std::array<float, kHeadSize>;
constexpr int kGroup = 1 << kPoolDoublings;

float dot(const Key& a, const float* b) { return std::inner_product(a.begin(), a.end(), b, 0.0F); }

void add(float* sum, const float* key, float weight) {
  for (int d = 0; d < kHeadSize; ++d) sum[d] += weight * key[d];
}

// The keys' principal axis, by power iteration starting from the key farthest from their mean.
Key main_axis(std::span<const float* const> keys) {
  Key centre{};
  for (const float* key : keys) add(centre.data(), key, 1.0F / static_cast<float>(keys.size()));
  std::vector<Key> offsets(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    std::transform(keys[i], keys[i] + kHeadSize, centre.begin(), offsets[i].begin(), std::minus());
  }
  const auto square = [](const Key& key) { return dot(key, key.data()); };
  Key axis = *std::ranges::max_element(offsets, {}, square);
  for (int round = 0; round < 5; ++round) {
    const float length = std::sqrt(square(axis)) + 1e-20F;
    Key next{};
    for (const Key& offset : offsets) {
      add(next.data(), offset.data(), dot(axis, offset.data()) / length);
    }
    axis = next;
  }
  return axis;
}

// Splits the keys in half along their principal axis, recursively, so that similar keys end up in
// the same group of kGroup.
void sort_into_groups(std::span<const float*> keys) {
  for (size_t size = keys.size(); size > kGroup; size /= 2) {
    for (size_t first = 0; first < keys.size(); first += size) {
      const std::span<const float*> part = keys.subspan(first, size);
      const Key axis = main_axis(part);
      std::ranges::stable_sort(part, {}, [&axis](const float* key) { return dot(axis, key); });
    }
  }
}

}  // namespace

std::vector<float> pool_keys(std::span<const float> rows, int heads) {
  const size_t width = static_cast<size_t>(heads) * kHeadSize;
  std::vector<float> pooled(2 * width * kPooledKeys);
  for (size_t start = 0; start < width; start += kHeadSize) {
    std::vector<const float*> keys;
    for (int frame = kFirstPooledFrame; frame < kWindowFrames; ++frame) {
      keys.push_back(&rows[2 * width * frame + start]);
    }
    for (int segment = 0; segment < kSegments; ++segment) {
      sort_into_groups(std::span(keys).subspan(segment * kSegmentFrames, kSegmentFrames));
    }
    for (size_t i = 0; i < keys.size(); ++i) {
      float* mean = &pooled[i / kGroup * 2 * width + start];
      add(mean, keys[i], 1.0F / kGroup);
      add(mean + width, keys[i] + width, 1.0F / kGroup);
    }
  }
  return pooled;
}

}  // namespace harken::onnx
