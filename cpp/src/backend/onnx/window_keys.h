#pragma once

// The keys and values that attention over audio reads: a window's own, and the cached silence.
// Attention layers are numbered as sites: the encoder's first, then the decoder's cross-attention.

#include <memory>
#include <optional>
#include <vector>

#include "backend/backend.h"
#include "files.h"
#include "kernels/attention.h"

namespace harken::onnx {

kernels::KeyLayout key_layout(const Architecture& architecture, int frames);

// The file is a whole window's packed keys for each site in turn.
class SilenceCache {
 public:
  SilenceCache(const std::filesystem::path& file, const Architecture& architecture);

  // Adds the site's silence behind the live keys.
  void complete(int site, kernels::WindowKeys& keys) const;

 private:
  MappedFile file_;
  kernels::KeyLayout layout_;
};

// Averages each site's keys and values, position by position, over the windows in which that
// position is padding.
class SilenceAverage {
 public:
  explicit SilenceAverage(const Architecture& architecture);

  void start_window(int padding_start);
  void add(int site, const float* projected, int stride);
  void write(const std::filesystem::path& file);

 private:
  kernels::KeyLayout layout_;
  size_t row_size_;
  int padding_start_ = 0;
  std::vector<int> counts_;
  std::vector<std::vector<float>> sums_;
};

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
