#pragma once

// Encodes windows on a device. A long window starts on a thread of its own, so that the caller
// prepares the next meanwhile. A short one waits until its result is needed. Either takes other
// waiting windows into its run.

#include <atomic>
#include <future>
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
  void start(std::weak_ptr<Encoding> wanted);
  void run_with_others(Encoding& first);

  Runner& runner_;
  std::mutex& mutex_;
  const Architecture& architecture_;
  Profiler& profiler_;
  int max_frames_;
  bool takes_sample_;
  std::mutex waiting_mutex_;
  std::vector<std::weak_ptr<Encoding>> waiting_;
  std::vector<std::future<void>> started_;  // last, so that the runs end before the rest goes
};

// The states of a whole window, in which each row of the sample is repeated as often as it counts.
// Attention does not depend on the order of those.
std::vector<float> with_sample_repeated(std::span<const float> states, const PaddingSample& sample,
                                        int width);

// Throws on NaN or infinity, so that an fp16 overflow cannot turn into a wrong transcript.
void check_finite(std::span<const float> values);

}  // namespace harken::device
