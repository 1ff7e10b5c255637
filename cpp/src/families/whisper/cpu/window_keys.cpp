#include "families/whisper/cpu/window_keys.h"

#include <algorithm>
#include <cmath>

namespace harken::onnx {

SiteKeys::SiteKeys(const Architecture& architecture, int rows, bool reusable)
    : layout_(key_layout(architecture, rows)),
      first_kept_site_(reusable ? 0 : architecture.encoder_layers) {
  const size_t size = (attention_layers(architecture) - first_kept_site_) * layout_.bytes();
  constexpr size_t kCacheLine = 64;
  size_t space = size + kCacheLine;
  memory_ = std::make_unique_for_overwrite<std::byte[]>(space);
  void* start = memory_.get();
  storage_ = static_cast<std::byte*>(std::align(kCacheLine, size, start, space));
}

// Unless the keys are reusable, every encoder layer borrows the memory of the cross-attention keys,
// which are written only after the last layer.
std::byte* SiteKeys::storage(int site) const {
  return storage_ + std::max(0, site - first_kept_site_) * layout_.bytes();
}

EncodedWindow::EncodedWindow(const Architecture& architecture, const MelWindow& mel,
                             const SilenceCache* silence, const EncodeOptions& options)
    : own_(architecture, mel.frames, options.reusable),
      silence_(silence),
      sample_(mel.sample),
      encodes_sample_(!options.reuses_sample),
      states_(options.keep_states ? static_cast<size_t>(mel.rows()) * architecture.width : 0) {
  const auto* earlier = static_cast<const EncodedWindow*>(options.earlier);
  if (options.reused > 0) reuse_frames(architecture, *earlier, options.reused);
  if (sample_.size() == 0) return;

  sample_keys_ = encodes_sample_
                     ? std::make_shared<SiteKeys>(architecture, sample_.size(), options.reusable)
                     : earlier->sample_keys_;
  sample_doublings_.resize(sample_keys_->layout().positions);
  std::ranges::transform(sample_.counts, sample_doublings_.end() - sample_.size(),
                         [](int count) { return std::log2(static_cast<float>(count)); });
  if (!encodes_sample_ && options.keep_states) {
    std::copy_backward(earlier->states_.end() - sample_.size() * architecture.width,
                       earlier->states_.end(), states_.end());
  }
}

void EncodedWindow::reuse_frames(const Architecture& architecture, const EncodedWindow& earlier,
                                 int count) {
  const size_t bytes = key_layout(architecture, count).head_bytes();
  for (int head = 0; head < attention_layers(architecture) * architecture.heads; ++head) {
    std::copy_n(earlier.own_.storage(0) + head * earlier.own_.layout().head_bytes(), bytes,
                own_.storage(0) + head * own_.layout().head_bytes());
  }
  if (!states_.empty()) {
    std::copy_n(earlier.states_.begin(), count * architecture.width, states_.begin());
  }
}

void EncodedWindow::pack(int site, const float* projected, int stride, int first_row,
                         const kernels::Workers& workers) {
  kernels::pack_keys(projected, stride, own_.layout(), own_.storage(site), kernels::best(), workers,
                     first_row / kernels::kBlockKeys);
  if (rows() == frames()) return;
  kernels::pack_keys(projected + static_cast<size_t>(frames()) * stride, stride,
                     sample_keys_->layout(), sample_keys_->storage(site), kernels::best(), workers);
}

kernels::WindowKeys EncodedWindow::own_keys(int site, int first, int end) const {
  return {kernels::KeyRange{own_.layout(), own_.storage(site), first, end}};
}

kernels::WindowKeys EncodedWindow::keys(int site) const {
  kernels::WindowKeys keys = own_keys(site, 0, frames());
  if (sample_keys_) {
    const kernels::KeyLayout& layout = sample_keys_->layout();
    keys[1] = {layout, sample_keys_->storage(site), layout.positions - sample_.size(),
               layout.positions, sample_doublings_.data()};
  } else if (silence_ != nullptr) {
    silence_->complete(site, keys);
  }
  return keys;
}

}  // namespace harken::onnx
