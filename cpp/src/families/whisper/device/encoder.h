#pragma once

// Encodes windows on a device. Encoding is deferred until a window's result is needed, and other
// waiting windows are then batched with it.

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "backend/runner.h"
#include "base/profiler.h"
#include "families/whisper/backend.h"

namespace harken::device {

struct Encoding {
  int rows() const { return frames + sample.size(); }

  int frames = 0;
  PaddingSample sample;
  std::vector<float> mel;  // emptied once the encoder has run
  std::vector<float> states;
  std::atomic<bool> finished = false;
};

class Encoder {
 public:
  // `mutex` guards the runner. Windows of one length share a run, up to `max_frames` in all.
  Encoder(Runner& runner, std::mutex& mutex, const Architecture& architecture, Profiler& profiler,
          int max_frames, bool takes_sample);

  std::shared_ptr<Encoding> submit(const MelWindow& mel, const EncodeOptions& options);
  std::span<const float> finish(Encoding& encoding);

 private:
  void run_with_others(Encoding& first);

  Runner& runner_;
  std::mutex& mutex_;
  const Architecture& architecture_;
  Profiler& profiler_;
  int max_frames_;
  bool takes_sample_;
  std::vector<std::weak_ptr<Encoding>> waiting_;
};

// The states of a whole window, in which each row of the sample is repeated as often as it counts.
// Attention does not depend on the order of those.
std::vector<float> with_sample_repeated(std::span<const float> states, const PaddingSample& sample,
                                        int width);

// Throws on NaN or infinity, so that an fp16 overflow cannot turn into a wrong transcript.
void check_finite(std::span<const float> values);

}  // namespace harken::device
