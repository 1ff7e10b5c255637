#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "audio/sample_rate.h"
#include "audio/source.h"
#include "backend/onnx/runtime.h"
#include "engine/call.h"
#include "families/registry.h"
#include "families/whisper/model.h"
#include "families/whisper/window_features.h"
#include "fixtures.h"
#include "kernels/workers.h"

namespace harken::testing {

inline std::vector<float> normal_values(std::mt19937& random, size_t count, float deviation = 1) {
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> values(count);
  for (float& value : values) value = normal(random);
  return values;
}

inline bool same_bits(std::span<const float> a, std::span<const float> b) {
  return std::ranges::equal(std::as_bytes(a), std::as_bytes(b));
}

// Runs the tasks in reverse order on one thread, while reporting `threads` threads.
class FakeWorkers final : public kernels::Workers {
 public:
  explicit FakeWorkers(int threads) : threads_(threads) {}
  int count() const override { return threads_; }

 private:
  void run(void (*task)(void*, size_t), int tasks, void* state) const override {
    while (tasks-- > 0) task(state, tasks);
  }

  int threads_;
};

class MemorySource final : public AudioSource {
 public:
  MemorySource(std::vector<float> samples, size_t block)
      : samples_(std::move(samples)), block_(block) {}

  std::optional<AudioBlock> read() override {
    if (position_ == samples_.size()) return std::nullopt;
    const auto part =
        std::span(samples_).subspan(position_, std::min(block_, samples_.size() - position_));
    position_ += part.size();
    return AudioBlock{part, 1, kSampleRate};
  }

 private:
  std::vector<float> samples_;
  size_t block_;
  size_t position_ = 0;
};

inline std::shared_ptr<WhisperModel> open_tiny(const std::string& precision, int threads = 2,
                                               const decltype(LoadSettings::adapt)& adapt = {}) {
  onnx::load_runtime(fixture("onnxruntime"));
  return std::static_pointer_cast<WhisperModel>(
      open_model(fixture("tiny-" + precision), {.threads = threads, .adapt = adapt}));
}

inline std::vector<float> first_logits(WhisperModel& model,
                                       std::shared_ptr<const EncodedAudio> audio, Call& call) {
  const std::unique_ptr<Slot> slot = model.engine().backend().open_slot(std::move(audio));
  const StepRow row{.slot = slot.get(), .token = model.bundle().vocabulary().start};
  StepResults results;
  model.engine().step({&row, 1}, results, call.yield);
  return results.logits;
}

}  // namespace harken::testing
