#pragma once

// The keys and values of a window's padding, for each site of window_keys.h.

#include <memory>
#include <optional>
#include <vector>

#include "backend/backend.h"
#include "base/files.h"
#include "kernels/attention.h"

namespace harken::onnx {

kernels::KeyLayout key_layout(const Architecture& architecture, int frames);
int site_count(const Architecture& architecture);

// `file` has every position's keys. A file beside it may have the encoder's pooled ones, and a
// compact bundle has no others for the encoder.
class SilenceCache {
 public:
  SilenceCache(const std::filesystem::path& file, const Architecture& architecture);

  // Whether it can take over after so many live frames.
  bool follows(int frames) const;
  // Adds the site's silence behind the live keys.
  void complete(int site, kernels::WindowKeys& keys) const;

 private:
  struct Table {
    kernels::KeyRange range(int site, int first, int end, int doublings) const;
    bool has_sites(int count) const { return file->bytes().size() == count * layout.bytes(); }

    std::unique_ptr<MappedFile> file;
    kernels::KeyLayout layout;
  };

  int encoder_layers_;
  Table whole_;
  int first_whole_site_ = 0;
  std::optional<Table> pooled_;
};

// A compact bundle has only pooled keys for its encoder, if there are any. These give the bytes of
// its cache, and cut a whole one down to that.
size_t compact_cache_bytes(const Architecture& architecture);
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
