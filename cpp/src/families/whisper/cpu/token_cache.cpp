#include "families/whisper/cpu/token_cache.h"

#include <algorithm>
#include <numeric>

namespace harken::onnx {
namespace {

constexpr size_t kSlabCells = 128;
// A cell's reference count lies in the cache line before it. That also keeps cells from being a
// multiple of the page size apart, which would put them all in the same cache sets.
constexpr size_t kHeaderFloats = 16;

float& users(float* cell) { return cell[-1]; }

}  // namespace

CellPool::CellPool(size_t cell_floats) : stride_(kHeaderFloats + cell_floats) { add_slab(); }

void CellPool::add_slab() {
  size_t space = (kSlabCells * stride_ + kHeaderFloats) * sizeof(float);
  void* start =
      slabs_.emplace_back(std::make_unique_for_overwrite<float[]>(space / sizeof(float))).get();
  std::align(kHeaderFloats * sizeof(float), kSlabCells * stride_ * sizeof(float), start, space);
  free_.reserve(slabs_.size() * kSlabCells);
  for (size_t i = kSlabCells; i-- > 0;) {
    free_.push_back(static_cast<float*>(start) + i * stride_ + kHeaderFloats);
  }
}

float* CellPool::acquire() {
  const std::scoped_lock lock(mutex_);
  if (free_.empty()) add_slab();
  float* cell = free_.back();
  free_.pop_back();
  users(cell) = 1;
  return cell;
}

void CellPool::share(std::span<float* const> cells) {
  const std::scoped_lock lock(mutex_);
  for (float* cell : cells) ++users(cell);
}

void CellPool::release(std::span<float* const> cells) {
  const std::scoped_lock lock(mutex_);
  for (size_t i = cells.size(); i-- > 0;) {
    if (--users(cells[i]) == 0) free_.push_back(cells[i]);
  }
}

CellSlot::CellSlot(std::shared_ptr<CellPool> pool, std::shared_ptr<const EncodedAudio> audio)
    : pool_(std::move(pool)), audio_(std::move(audio)) {}

CellSlot::~CellSlot() { pool_->release(cells_); }

void CellSlot::keep(int length, std::span<const int> path) {
  for (const int index : path) std::swap(cells_.at(length++), cells_.at(index));
  pool_->release(std::span(cells_).subspan(length));
  cells_.resize(length);
  parents_.resize(length);
  std::iota(parents_.begin(), parents_.end(), -1);
}

std::unique_ptr<Slot> CellSlot::fork() const {
  auto copy = std::make_unique<CellSlot>(pool_, audio_);
  copy->parents_ = parents_;
  copy->cells_ = cells_;
  pool_->share(cells_);
  return copy;
}

void CellSlot::append(int parent, std::vector<float*>& history) {
  parents_.push_back(parent == StepRow::kPrevious ? length() - 1 : parent);
  cells_.push_back(pool_->acquire());
  const auto first = std::ssize(history);
  for (int index = length() - 1; index >= 0; index = parents_.at(index)) {
    history.push_back(cells_[index]);
  }
  std::reverse(history.begin() + first, history.end());
}

}  // namespace harken::onnx
