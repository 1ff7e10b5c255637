#pragma once

// Some models use a window's padding as working memory, so it cannot come from a constant cache.
// A few of its positions are then encoded with the audio, and attention counts each of them as
// often as the positions that it stands for.

#include <vector>

#include "backend/backend.h"

namespace harken {

// Whisper's encoder positions in a 30 s window. Each covers two mel frames, or 20 ms.
constexpr int kWindowFrames = 1500;
// At least this many are encoded. Even for one word, neither a cache nor a sample stands well for
// the earliest positions.
constexpr int kLeastFrames = 150;

// What a window that is not encoded whole has in place of its padding.
enum class PaddingKind { whole, cache, sample };

// What is encoded of a window: its first frames, and any sample of the padding after them.
struct WindowShape {
  int frames = kWindowFrames;
  PaddingSample sample;

  int rows() const { return frames + sample.size(); }
};

// Which positions are sampled, and which others each stands for.
struct SamplePlan {
  std::vector<int> positions;  // ascending, and ending in the window's last
  // For each position of a window, the most similar sampled one. For a sampled position, it is a
  // later one, which takes over once the audio has reached that position.
  std::vector<int> stand_ins;

  bool is_valid() const;
  // Of the positions from `frames` on.
  PaddingSample sample_after(int frames) const;
  int size_after(int frames) const;
};

}  // namespace harken
