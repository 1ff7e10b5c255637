#pragma once

// The decoder's key-value cache. Each token's keys and values, for all layers, are written once
// into a cell, and a slot is a list of cells. Forking a beam or keeping a path of a drafted tree
// therefore copies pointers, never keys.

#include <memory>
#include <mutex>
#include <vector>

#include "families/whisper/backend.h"

namespace harken::onnx {

// Cells come from slabs that are allocated ahead and reused, so steps do not allocate.
class CellPool {
 public:
  explicit CellPool(size_t cell_floats);

  float* acquire();
  void share(std::span<float* const> cells);
  void release(std::span<float* const> cells);

 private:
  void add_slab();

  size_t stride_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<float[]>> slabs_;
  std::vector<float*> free_;
};

class CellSlot final : public Slot {
 public:
  CellSlot(std::shared_ptr<CellPool> pool, std::shared_ptr<const EncodedAudio> audio);
  ~CellSlot() override;
  CellSlot(const CellSlot&) = delete;
  CellSlot& operator=(const CellSlot&) = delete;

  int length() const override { return static_cast<int>(cells_.size()); }
  void keep(int length, std::span<const int> path) override;
  std::unique_ptr<Slot> fork() const override;

  const EncodedAudio& audio() const { return *audio_; }
  // Adds a token after `parent`, and appends the cells that it attends to, its own last.
  void append(int parent, std::vector<float*>& history);

 private:
  std::shared_ptr<CellPool> pool_;
  std::shared_ptr<const EncodedAudio> audio_;
  std::vector<float*> cells_;
  std::vector<int> parents_;
};

}  // namespace harken::onnx
