#include "backend/onnx/window_keys.h"

#include <algorithm>
#include <fstream>

#include "error.h"

namespace harken::onnx {
namespace {

constexpr size_t kCacheLine = 64;

int site_count(const Architecture& architecture) {
  return architecture.encoder_layers + architecture.decoder_layers;
}

}  // namespace

kernels::KeyLayout key_layout(const Architecture& architecture, int frames) {
  return {architecture.heads, frames, architecture.precision == Precision::int8};
}

SilenceCache::SilenceCache(const std::filesystem::path& file, const Architecture& architecture)
    : file_(file), layout_(key_layout(architecture, kWindowFrames)) {
  if (file_.bytes().size() != site_count(architecture) * layout_.bytes()) {
    throw Error(ErrorKind::model, display(file) + " does not have this model's shape");
  }
}

void SilenceCache::complete(int site, kernels::WindowKeys& keys) const {
  keys.silence_layout = layout_;
  keys.silence = file_.bytes().data() + site * layout_.bytes();
}

SilenceAverage::SilenceAverage(const Architecture& architecture)
    : layout_(key_layout(architecture, kWindowFrames)),
      row_size_(2 * architecture.width),
      counts_(kWindowFrames),
      sums_(site_count(architecture), std::vector<float>(kWindowFrames * row_size_)) {}

void SilenceAverage::start_window(int padding_start) {
  padding_start_ = padding_start;
  for (int position = padding_start; position < kWindowFrames; ++position) ++counts_[position];
}

void SilenceAverage::add(int site, const float* projected, int stride) {
  for (size_t position = padding_start_; position < kWindowFrames; ++position) {
    float* sum = &sums_[site][position * row_size_];
    for (size_t i = 0; i < row_size_; ++i) sum[i] += projected[position * stride + i];
  }
}

void SilenceAverage::write(const std::filesystem::path& file) {
  std::ofstream stream(file, std::ios::binary);
  std::vector<std::byte> packed(layout_.bytes());
  for (std::vector<float>& sum : sums_) {
    for (size_t position = 0; position < kWindowFrames; ++position) {
      const float share = 1.0F / static_cast<float>(std::max(1, counts_[position]));
      for (size_t i = 0; i < row_size_; ++i) sum[position * row_size_ + i] *= share;
    }
    kernels::pack_keys(sum.data(), static_cast<int>(row_size_), layout_, packed.data(),
                       kernels::best(), kernels::CallingThread());
    stream.write(reinterpret_cast<const char*>(packed.data()), std::ssize(packed));
  }
  stream.close();
  if (!stream) throw Error(ErrorKind::model, "cannot write " + display(file));
}

EncodedWindow::EncodedWindow(const Architecture& architecture, int frames,
                             const SilenceCache* silence, const EncodeOptions& options)
    : layout_(key_layout(architecture, frames)),
      silence_(silence),
      first_kept_site_(options.reusable ? 0 : architecture.encoder_layers),
      states_(options.keep_states ? static_cast<size_t>(frames) * architecture.width : 0) {
  const size_t size = (site_count(architecture) - first_kept_site_) * layout_.bytes();
  size_t space = size + kCacheLine;
  memory_ = std::make_unique_for_overwrite<std::byte[]>(space);
  void* start = memory_.get();
  storage_ = static_cast<std::byte*>(std::align(kCacheLine, size, start, space));
  if (options.reused == 0) return;

  const auto& earlier = static_cast<const EncodedWindow&>(*options.earlier);
  const size_t bytes = key_layout(architecture, options.reused).head_bytes();
  for (int head = 0; head < site_count(architecture) * layout_.heads; ++head) {
    std::copy_n(earlier.storage_ + head * earlier.layout_.head_bytes(), bytes,
                storage_ + head * layout_.head_bytes());
  }
  if (options.keep_states) {
    std::copy_n(earlier.states_.begin(), options.reused * architecture.width, states_.begin());
  }
}

// The cross keys come after the encoder's last layer, so until then their room is free.
std::byte* EncodedWindow::storage(int site) const {
  return storage_ + std::max(0, site - first_kept_site_) * layout_.bytes();
}

kernels::WindowKeys EncodedWindow::keys(int site) const {
  kernels::WindowKeys keys;
  keys.layout = layout_;
  keys.live = storage(site);
  if (silence_ != nullptr) silence_->complete(site, keys);
  return keys;
}

}  // namespace harken::onnx
