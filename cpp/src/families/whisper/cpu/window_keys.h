#pragma once

// The keys and values that attention over audio reads: a window's own, and those of its padding.
// Attention layers are numbered as sites: the encoder's first, then the decoder's cross-attention.

#include <memory>
#include <vector>

#include "families/whisper/backend.h"
#include "families/whisper/cpu/silence_cache.h"
#include "kernels/attention.h"

namespace harken::onnx {

// The cross-attention keys of some rows, and the encoder's own if they are to be reused.
class SiteKeys {
 public:
  SiteKeys(const Architecture& architecture, int rows, bool reusable);

  const kernels::KeyLayout& layout() const { return layout_; }
  std::byte* storage(int site) const;

 private:
  kernels::KeyLayout layout_;
  int first_kept_site_;
  std::unique_ptr<std::byte[]> memory_;
  std::byte* storage_;
};

class EncodedWindow final : public EncodedAudio {
 public:
  // Starts with what `options` reuses.
  EncodedWindow(const Architecture& architecture, const MelWindow& mel, const SilenceCache* silence,
                const EncodeOptions& options);

  int frames() const override { return own_.layout().positions; }
  PaddingSample sample() const override { return sample_; }
  std::span<const float> states() const override { return states_; }
  std::span<float> states() { return states_; }
  bool is_int8() const { return own_.layout().int8; }

  // The encoder's rows are the frames, and then the sample unless it is reused.
  int rows() const { return frames() + (encodes_sample_ ? sample_.size() : 0); }
  int position_of(int row) const {
    return row < frames() ? row : sample_.positions[row - frames()];
  }
  // Keeps a site's keys and values of those rows, from `first_row` on.
  void pack(int site, const float* projected, int stride, int first_row,
            const kernels::Workers& workers);

  // The window's own keys, from frame `first` up to `end`.
  kernels::WindowKeys own_keys(int site, int first, int end) const;
  // All of the window's own keys, followed by those of its padding.
  kernels::WindowKeys keys(int site) const;

 private:
  void reuse_frames(const Architecture& architecture, const EncodedWindow& earlier, int count);

  SiteKeys own_;
  const SilenceCache* silence_;
  PaddingSample sample_;
  bool encodes_sample_;
  // A reused sample may start with positions that the audio has since reached.
  std::shared_ptr<SiteKeys> sample_keys_;
  std::vector<float> sample_doublings_;
  std::vector<float> states_;
};

}  // namespace harken::onnx
