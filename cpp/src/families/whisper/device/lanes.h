#pragma once

// Where tokens lie in a device's caches. A cell holds one token's keys and values, a lane holds the
// cells of one window, and a bank is one set of caches with several lanes.
//
// All slots over a window share the cells of its lane, and a mask picks each row's ancestors, so
// forking a beam or keeping a draft's path copies nothing on the device. A cell, a lane and a bank
// are each free once nothing points to them.

#include <algorithm>
#include <memory>
#include <vector>

#include "backend/runner.h"
#include "families/whisper/backend.h"
#include "families/whisper/device/encoder.h"
#include "families/whisper/device/layout.h"

namespace harken::device {

struct Token {
  int id = 0;
  int position = 0;
  int cell = 0;
  const Token* parent = nullptr;  // any slot that holds a token holds its ancestors
};

struct Lane;

// The lanes that one run can step together.
struct Bank {
  std::shared_ptr<Runner> runner;
  std::unique_ptr<Caches> caches;
  std::vector<std::weak_ptr<Lane>> lanes;
};

struct Lane {
  std::shared_ptr<Bank> bank;
  int index = 0;
  bool has_keys = false;
  std::vector<std::weak_ptr<const Token>> cells;

  int room() const;
  // Puts a token in a free cell. The lane must have room.
  std::shared_ptr<const Token> place(int id, const Token* parent);
};

// Hands out a bank's lowest free lane, so that busy ones lie together. When all are busy, it adds a
// bank for all the windows of the step, so that the caches follow `batch_size`.
class LanePool {
 public:
  LanePool(std::shared_ptr<Runner> runner, const Layout& layout);

  // Says how many windows a step has.
  void expect(int windows) { bank_lanes_ = std::clamp(windows, 1, most_lanes_); }
  std::shared_ptr<Lane> acquire();

 private:
  std::shared_ptr<Lane> occupy(std::shared_ptr<Bank> bank, int index) const;

  std::shared_ptr<Runner> runner_;
  int most_lanes_;
  int bank_lanes_ = 1;
  int cells_;
  std::vector<std::weak_ptr<Bank>> banks_;
};

// The encoder's output. Its keys go to the device when it is first decoded.
class Window final : public EncodedAudio {
 public:
  Window(Encoder& encoder, std::shared_ptr<Encoding> encoding)
      : encoder_(encoder), encoding_(std::move(encoding)) {}

  int frames() const override { return encoding_->frames; }
  PaddingSample sample() const override { return encoding_->sample; }
  void finish() const override { encoder_.finish(*encoding_); }
  std::span<const float> states() const override { return encoder_.finish(*encoding_); }
  // One of the window's lanes, or else a new one. Not thread-safe.
  Lane& lane_with_room(int tokens, LanePool& pool) const;

 private:
  Encoder& encoder_;
  std::shared_ptr<Encoding> encoding_;
  mutable std::vector<std::shared_ptr<Lane>> lanes_;
};

class LaneSlot final : public Slot {
 public:
  explicit LaneSlot(std::shared_ptr<const Window> window) : window_(std::move(window)) {}

  int length() const override { return static_cast<int>(tokens_.size()); }
  void keep(int length, std::span<const int> path) override;
  std::unique_ptr<Slot> fork() const override { return std::make_unique<LaneSlot>(*this); }

  const Window& window() const { return *window_; }
  Lane& lane() const { return *lane_; }
  // If other slots have filled the lane, this slot moves to another. The returned tokens then have
  // new cells, and must be run through the decoder again.
  std::vector<const Token*> make_room(int tokens, LanePool& pool);
  const Token* append(const StepRow& row);

 private:
  std::shared_ptr<const Window> window_;
  Lane* lane_ = nullptr;
  std::vector<std::shared_ptr<const Token>> tokens_;
};

}  // namespace harken::device
