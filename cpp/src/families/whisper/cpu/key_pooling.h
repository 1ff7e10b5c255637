#pragma once

// In the encoder, one key of the cached silence can stand in for several, far from the speech. The
// decoder attends to single frames of the silence, so its keys are never pooled.

#include <span>
#include <vector>

#include "families/whisper/backend.h"
#include "kernels/layout.h"

namespace harken::onnx {

// The window is cut into segments, counted back from its end, and each becomes one key block.
constexpr int kPoolDoublings = 3;
constexpr int kSegmentFrames = kernels::kBlockKeys << kPoolDoublings;
constexpr int kSegments = kWindowFrames / kSegmentFrames;
constexpr int kFirstPooledFrame = kWindowFrames - kSegments * kSegmentFrames;
constexpr int kPooledKeys = kSegments * kernels::kBlockKeys;

// Pools a window's rows into kPooledKeys rows. A row holds the keys of all heads and then their
// values. Each head averages the positions whose keys are most alike: averaging neighbours instead
// changes the next token's probabilities ten times as much.
std::vector<float> pool_keys(std::span<const float> rows, int heads);

}  // namespace harken::onnx
