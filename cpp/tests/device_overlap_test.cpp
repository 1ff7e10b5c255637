// The device back end, on a runner that only waits.

#include <atomic>
#include <semaphore>

#include "families/whisper/device/device_backend.h"
#include "support.h"

namespace harken::device {
namespace {

// Each run of the encoder lasts until the test ends it.
class WaitingRunner final : public Runner {
 public:
  std::unique_ptr<Caches> new_caches(int lanes) override {
    banks.push_back(lanes);
    return std::make_unique<Caches>();
  }

  void run(const Run& run) override {
    if (run.program == "decoder") ++steps;
    if (run.program != "encoder") return;
    passes.push_back(run.inputs.front().shape.front());
    began.release();
    if (!may_end.try_acquire_for(std::chrono::minutes(1)) || fails) {
      throw Error(ErrorKind::runtime, "the device failed");
    }
  }

  std::counting_semaphore<> began{0};
  std::counting_semaphore<> may_end{0};
  std::atomic<bool> fails = false;
  std::vector<int64_t> passes;  // each one's windows
  std::vector<int> banks;       // each one's lanes
  int steps = 0;
};

struct WaitingDevice {
  std::shared_ptr<const EncodedAudio> encode() {
    const std::vector<float> values(2 * kWindowFrames * shape.mel_bands);
    return backend->encode({kWindowFrames, 2 * kWindowFrames, values}, {.deferred = true}, [] {});
  }

  Architecture shape = [] {
    Architecture small{};
    small.mel_bands = small.width = small.vocabulary_size = 4;
    return small;
  }();
  Profiler profiler;
  std::shared_ptr<WaitingRunner> runner = std::make_shared<WaitingRunner>();
  std::unique_ptr<Backend> backend = make_backend(
      runner, {.encoder_lengths = {kWindowFrames}, .cells = 8, .batch_frames = 4 * kWindowFrames},
      shape, profiler, nullptr);
};

TEST_CASE_FIXTURE(WaitingDevice,
                  "windows are prepared while the device works, and then share a run") {
  std::vector windows{encode()};
  REQUIRE(runner->began.try_acquire_for(std::chrono::minutes(1)));
  for (int i = 0; i < 3; ++i) windows.push_back(encode());
  runner->may_end.release(2);
  for (const auto& window : windows) window->finish();
  CHECK(runner->passes == std::vector<int64_t>{1, 3});
}

TEST_CASE_FIXTURE(WaitingDevice, "a run that fails on its own thread is reported to the caller") {
  runner->fails = true;
  runner->may_end.release(9);
  const auto window = encode();
  REQUIRE(runner->began.try_acquire_for(std::chrono::minutes(1)));
  CHECK_THROWS_WITH(window->finish(), "the device failed");
}

TEST_CASE_FIXTURE(WaitingDevice, "the caches have as many lanes as a step has windows") {
  constexpr int kWindows = 11;
  runner->may_end.release(kWindows);
  std::vector<std::unique_ptr<Slot>> slots;
  std::vector<StepRow> rows;
  for (int i = 0; i < kWindows; ++i) {
    slots.push_back(backend->open_slot(encode()));
    rows.push_back({.slot = slots.back().get(), .wants_logits = false});
  }
  backend->step(rows, {}, [] {});
  CHECK(runner->banks == std::vector{kWindows});
  CHECK(runner->steps == 1);
}

}  // namespace
}  // namespace harken::device
