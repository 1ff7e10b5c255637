#pragma once

#include <filesystem>
#include <future>
#include <memory>
#include <vector>

#include "base/profiler.h"
#include "families/parakeet/operators.h"

namespace harken::onnx {

struct EncodedFrames final : EncodedAudio {
  int frames() const override { return count; }
  bool is_deferred() const override { return !deferred_mel.empty(); }
  void finish() const override {
    if (on_device.valid()) on_device.get();
  }
  std::span<const float> states() const override {
    finish();
    return values;
  }

  int count = 0;
  // These two change when a deferred window is encoded, which is before anything reads them.
  mutable std::vector<float> values;  // frames x predictor_width, ready for the joint
  mutable std::vector<float> deferred_mel;
  std::shared_ptr<ConformerCache> cache;
  std::shared_future<void> on_device;  // last, so that it is waited for before `values` is freed
};

// The encoding half of a transducer's back end.
class TransducerEncoder {
 public:
  virtual ~TransducerEncoder() = default;

  virtual bool reuses_frames() const { return false; }
  virtual std::shared_ptr<const EncodedAudio> encode(const MelWindow& mel,
                                                     const EncodeOptions& options,
                                                     const YieldPoint& yield) = 0;
  virtual void encode_deferred(std::span<const std::shared_ptr<const EncodedAudio>> /*windows*/,
                               const YieldPoint& /*yield*/) {}
  virtual void start_trace(const std::filesystem::path& /*folder*/) {
    throw Error(ErrorKind::option, "operators can be timed on the device cpu only");
  }
  virtual void finish_trace() {}
};

std::unique_ptr<TransducerEncoder> open_cpu_encoder(const std::filesystem::path& bundle,
                                                    const TransducerShape& shape, int threads,
                                                    Profiler& profiler);

class Session;

// The mel frames are padded to the first of `lengths` that holds them, if there are any.
std::unique_ptr<TransducerEncoder> open_device_encoder(std::unique_ptr<Session> session,
                                                       std::vector<int> lengths,
                                                       const TransducerShape& shape,
                                                       Profiler& profiler);

}  // namespace harken::onnx
