#include "families/whisper/cpu/silence_cache.h"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "base/error.h"
#include "families/whisper/cpu/key_pooling.h"

namespace harken::onnx {
namespace {

// Some heads attend to neighbouring frames, so at least this many after the audio are not pooled.
constexpr int kNearFrames = 16;

std::filesystem::path pooled_file(const std::filesystem::path& file) {
  return file.parent_path() / "silence-pooled.bin";
}

// Only int8 is pooled: fp32 and fp16 serve as references, and a block encoder's silence is exact.
bool is_pooled(const Architecture& architecture) {
  return architecture.precision == Precision::int8 && !architecture.encoder_blocks;
}

// For pooled keys of which each block stands for this many frames.
const float* doublings_for(int frames) {
  static const auto kTables = [] {
    std::vector<std::vector<float>> tables;
    for (int count = 1; count <= kSegmentFrames; ++count) {
      tables.emplace_back(kPooledKeys, std::log2(static_cast<float>(count) / kernels::kBlockKeys));
    }
    return tables;
  }();
  return kTables.at(frames - 1).data();
}

void write_sites(const std::filesystem::path& file, const std::vector<std::vector<float>>& sites,
                 const kernels::KeyLayout& layout) {
  std::ofstream stream(file, std::ios::binary);
  std::vector<std::byte> packed(layout.bytes());
  for (const std::vector<float>& rows : sites) {
    kernels::pack_keys(rows.data(), 2 * layout.heads * kernels::kHeadSize, layout, packed.data(),
                       kernels::best(), kernels::CallingThread());
    stream.write(reinterpret_cast<const char*>(packed.data()), std::ssize(packed));
  }
  stream.close();
  if (!stream) throw Error(ErrorKind::model, "cannot write " + display(file));
}

}  // namespace

kernels::KeyLayout key_layout(const Architecture& architecture, int frames) {
  return {architecture.heads, frames, architecture.precision == Precision::int8};
}

int attention_layers(const Architecture& architecture) {
  return architecture.encoder_layers + architecture.decoder_layers;
}

kernels::KeyRange SilenceCache::Table::range(int site, int first, int end,
                                             const float* doublings) const {
  return {layout, file->bytes().data() + site * layout.bytes(), first, end, doublings};
}

SilenceCache::SilenceCache(const std::filesystem::path& file, const Architecture& architecture)
    : encoder_layers_(architecture.encoder_layers),
      whole_{std::make_unique<MappedFile>(file), key_layout(architecture, kWindowFrames)} {
  if (std::error_code failure; std::filesystem::exists(pooled_file(file), failure)) {
    pooled_ = {std::make_unique<MappedFile>(pooled_file(file)),
               key_layout(architecture, kPooledKeys)};
    if (whole_.has_sites(architecture.decoder_layers)) first_whole_site_ = encoder_layers_;
  }
  if (!whole_.has_sites(attention_layers(architecture) - first_whole_site_) ||
      (pooled_ && !pooled_->has_sites(encoder_layers_))) {
    throw Error(ErrorKind::model, display(file) + " does not have this model's shape");
  }
}

void SilenceCache::complete(int site, kernels::WindowKeys& keys) const {
  const int live = keys[0].end;
  const int left = kWindowFrames - live;
  const bool is_whole = site >= first_whole_site_;
  int pooled_from = kWindowFrames;
  if (pooled_ && site < encoder_layers_) {
    const int segments = std::max(0, left - (is_whole ? kNearFrames : 0)) / kSegmentFrames;
    pooled_from -= segments * kSegmentFrames;
    const int first = kPooledKeys - segments * kernels::kBlockKeys;
    keys[2] = pooled_->range(site, first, kPooledKeys, doublings_for(kSegmentFrames));
    // Without the encoder's own keys, the segment that the audio reaches into stands for its rest.
    if (!is_whole && pooled_from > live && first > 0) {
      keys[1] = pooled_->range(site, first - kernels::kBlockKeys, first,
                               doublings_for(pooled_from - live));
    }
  }
  if (is_whole) keys[1] = whole_.range(site - first_whole_site_, live, pooled_from, nullptr);
}

void SilenceCache::release_encoder_keys() const {
  if (pooled_) whole_.file->release((encoder_layers_ - first_whole_site_) * whole_.layout.bytes());
}

void SilenceCache::for_each_site(const std::function<void(std::span<const float>)>& visit) const {
  const kernels::KeyLayout& layout = whole_.layout;
  std::vector<float> rows(size_t{2} * layout.positions * layout.heads * kernels::kHeadSize);
  const std::span<const std::byte> bytes = whole_.file->bytes();
  for (size_t start = 0; start < bytes.size(); start += layout.bytes()) {
    kernels::unpack_keys(&bytes[start], layout, rows.data());
    visit(rows);
  }
}

void make_cache_compact(const std::filesystem::path& file, const Architecture& architecture) {
  if (!is_pooled(architecture)) return;
  const auto site = static_cast<std::streamoff>(key_layout(architecture, kWindowFrames).bytes());
  std::vector<char> kept(architecture.decoder_layers * site);
  std::fstream stream(file, std::ios::in | std::ios::binary);
  stream.seekg(architecture.encoder_layers * site).read(kept.data(), std::ssize(kept));
  const bool was_read = stream.good();
  stream = std::fstream(file, std::ios::out | std::ios::binary);
  stream.write(kept.data(), std::ssize(kept)).flush();
  if (!was_read || !stream) throw Error(ErrorKind::model, "cannot write " + display(file));
}

SilenceAverage::SilenceAverage(const Architecture& architecture)
    : architecture_(architecture),
      row_size_(2 * architecture.width),
      counts_(kWindowFrames),
      sums_(attention_layers(architecture), std::vector<float>(kWindowFrames * row_size_)) {}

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
  for (std::vector<float>& sum : sums_) {
    for (size_t position = 0; position < kWindowFrames; ++position) {
      const float share = 1.0F / static_cast<float>(std::max(1, counts_[position]));
      for (size_t i = 0; i < row_size_; ++i) sum[position * row_size_ + i] *= share;
    }
  }
  write_sites(file, sums_, key_layout(architecture_, kWindowFrames));
  if (!is_pooled(architecture_)) return;
  sums_.resize(architecture_.encoder_layers);
  for (std::vector<float>& rows : sums_) rows = pool_keys(rows, architecture_.heads);
  write_sites(pooled_file(file), sums_, key_layout(architecture_, kPooledKeys));
}

}  // namespace harken::onnx
