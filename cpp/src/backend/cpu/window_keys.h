#pragma once

// The keys and values that attention over audio reads: a window's own, and the cached silence.
// Attention layers are numbered as sites: the encoder's first, then the decoder's cross-attention.

#include <memory>
#include <vector>

#include "backend/backend.h"
#include "backend/cpu/silence_cache.h"
#include "kernels/attention.h"

namespace harken::onnx {

// A window's cross-attention keys, and the encoder's own if it is reusable.
class EncodedWindow final : public EncodedAudio {
 public:
  // Starts with the frames that `options` reuses.
  EncodedWindow(const Architecture& architecture, int frames, const SilenceCache* silence,
                const EncodeOptions& options);

  int frames() const override { return layout_.positions; }
  std::span<const float> states() const override { return states_; }
  std::span<float> states() { return states_; }
  const kernels::KeyLayout& layout() const { return layout_; }
  std::byte* storage(int site) const;
  // The window's own keys, from frame `first` up to `end`.
  kernels::WindowKeys own_keys(int site, int first, int end) const;
  // All of the window's own keys, followed by the cached silence.
  kernels::WindowKeys keys(int site) const;

 private:
  kernels::KeyLayout layout_;
  const SilenceCache* silence_;
  int first_kept_site_;
  std::vector<float> states_;
  std::unique_ptr<std::byte[]> memory_;
  std::byte* storage_;
};

}  // namespace harken::onnx
