#pragma once

// Precomputed keys and values of a window's padding, for each attention layer. Layers are numbered
// as "sites"; see window_keys.h.

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/files.h"
#include "families/whisper/backend.h"
#include "kernels/attention.h"

namespace harken::onnx {

kernels::KeyLayout key_layout(const Architecture& architecture, int frames);
int attention_layers(const Architecture& architecture);

// `file` has the keys of every position. A second file beside it may have the encoder's pooled
// keys, which in a compact cache are the encoder's only ones.
class SilenceCache {
 public:
  SilenceCache(const std::filesystem::path& file, const Architecture& architecture);

  // Appends the site's cached silence to the window's own keys.
  void complete(int site, kernels::WindowKeys& keys) const;
  // Of the encoder's unpooled keys, a window reads only the few that follow its audio. Windows of
  // many lengths would bring them all into memory, so this lets them go after a pass.
  void release_encoder_keys() const;
  // Visits each site that has unpooled keys. A position's row holds its keys, then its values.
  void for_each_site(const std::function<void(std::span<const float>)>& visit) const;

 private:
  struct Table {
    kernels::KeyRange range(int site, int first, int end, const float* doublings) const;
    bool has_sites(int count) const { return file->bytes().size() == count * layout.bytes(); }

    std::unique_ptr<MappedFile> file;
    kernels::KeyLayout layout;
  };

  int encoder_layers_;
  Table whole_;
  int first_whole_site_ = 0;
  std::optional<Table> pooled_;
};

// Drops the encoder's unpooled keys, which are half of the file, if its keys are pooled.
void make_cache_compact(const std::filesystem::path& file, const Architecture& architecture);

// Averages each site's keys and values, position by position, over the windows in which that
// position is padding.
class SilenceAverage {
 public:
  explicit SilenceAverage(const Architecture& architecture);

  void start_window(int padding_start);
  void add(int site, const float* projected, int stride);
  void write(const std::filesystem::path& file);

 private:
  Architecture architecture_;
  size_t row_size_;
  int padding_start_ = 0;
  std::vector<int> counts_;
  std::vector<std::vector<float>> sums_;
};

}  // namespace harken::onnx
