#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>

#include "backend/onnx/session.h"
#include "families/parakeet/encoder.h"

namespace harken::onnx {
namespace {

class DeviceEncoder final : public TransducerEncoder {
 public:
  DeviceEncoder(std::unique_ptr<Session> session, std::vector<int> lengths, TransducerShape shape,
                Profiler& profiler)
      : session_(std::move(session)),
        lengths_(std::move(lengths)),
        shape_(std::move(shape)),
        profiler_(profiler) {}

  // It returns at once, so that the caller prepares the next window while the device works.
  std::shared_ptr<const EncodedAudio> encode(const MelWindow& mel, const EncodeOptions& options,
                                             const YieldPoint& /*yield*/) override {
    auto audio = std::make_shared<EncodedFrames>();
    audio->count = mel.frames;
    const bool starts = options.deferred && started_ < kMostStartedRuns;
    started_ += starts;
    const auto work = [this, mel, starts, &states = audio->values] {
      const std::scoped_lock lock(mutex_);
      started_ -= starts;
      states = run(mel);
    };
    audio->on_device = std::async(starts ? std::launch::async : std::launch::deferred, work);
    return audio;
  }

 private:
  std::vector<float> run(MelWindow mel) {
    const auto fixed = std::ranges::lower_bound(lengths_, mel.mel_frames);
    const int length = fixed == lengths_.end() ? mel.mel_frames : *fixed;
    // Programs without fixed lengths take a number of frames to skip instead.
    const int64_t count = lengths_.empty() ? 0 : mel.mel_frames;
    mel.values.resize(static_cast<size_t>(length) * shape_.mel_bands);
    const size_t width = shape_.predictor_width;
    std::vector<float> states(shape_.frames_for(length) * width);
    const std::array values{tensor(mel.values.data(), length, shape_.mel_bands), tensor(&count, 1),
                            tensor(states.data(), shape_.frames_for(length), width)};
    std::array outputs{values[2].get()};
    const Stage stage(profiler_, "encoder");
    session_->run(std::array<const OrtValue*, 2>{values[0].get(), values[1].get()}, outputs);
    states.resize(mel.frames * width);
    if (!std::ranges::all_of(states, [](float value) { return std::isfinite(value); })) {
      throw Error(ErrorKind::runtime, "this model overflows the device's fp16; use the device cpu");
    }
    return states;
  }

  std::mutex mutex_;              // one run at a time bounds the device's memory
  std::atomic<int> started_ = 0;  // threads that wait for it
  std::unique_ptr<Session> session_;
  std::vector<int> lengths_;
  TransducerShape shape_;
  Profiler& profiler_;
};

}  // namespace

std::unique_ptr<TransducerEncoder> open_device_encoder(std::unique_ptr<Session> session,
                                                       std::vector<int> lengths,
                                                       const TransducerShape& shape,
                                                       Profiler& profiler) {
  return std::make_unique<DeviceEncoder>(std::move(session), std::move(lengths), shape, profiler);
}

}  // namespace harken::onnx
