#include "backend/cpu/window_keys.h"

#include <algorithm>

namespace harken::onnx {

EncodedWindow::EncodedWindow(const Architecture& architecture, int frames,
                             const SilenceCache* silence, const EncodeOptions& options)
    : layout_(key_layout(architecture, frames)),
      silence_(silence),
      first_kept_site_(options.reusable ? 0 : architecture.encoder_layers),
      states_(options.keep_states ? static_cast<size_t>(frames) * architecture.width : 0) {
  const size_t size = (attention_layers(architecture) - first_kept_site_) * layout_.bytes();
  constexpr size_t kCacheLine = 64;
  size_t space = size + kCacheLine;
  memory_ = std::make_unique_for_overwrite<std::byte[]>(space);
  void* start = memory_.get();
  storage_ = static_cast<std::byte*>(std::align(kCacheLine, size, start, space));
  if (options.reused == 0) return;

  const auto& earlier = static_cast<const EncodedWindow&>(*options.earlier);
  const size_t bytes = key_layout(architecture, options.reused).head_bytes();
  for (int head = 0; head < attention_layers(architecture) * layout_.heads; ++head) {
    std::copy_n(earlier.storage_ + head * earlier.layout_.head_bytes(), bytes,
                storage_ + head * layout_.head_bytes());
  }
  if (options.keep_states) {
    std::copy_n(earlier.states_.begin(), options.reused * architecture.width, states_.begin());
  }
}

// Unless the window is reusable, every encoder layer borrows the memory of the cross-attention
// keys, which are written only after the last layer.
std::byte* EncodedWindow::storage(int site) const {
  return storage_ + std::max(0, site - first_kept_site_) * layout_.bytes();
}

kernels::WindowKeys EncodedWindow::own_keys(int site, int first, int end) const {
  return {kernels::KeyRange{layout_, storage(site), first, end}};
}

kernels::WindowKeys EncodedWindow::keys(int site) const {
  kernels::WindowKeys keys = own_keys(site, 0, frames());
  if (silence_ != nullptr) silence_->complete(site, keys);
  return keys;
}

}  // namespace harken::onnx
