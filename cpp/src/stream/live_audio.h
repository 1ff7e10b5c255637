#pragma once

#include <memory>
#include <span>
#include <vector>

#include "speakers/turns.h"
#include "transcribe/planner.h"
#include "transcribe/settings.h"
#include "transcribe/speech_map.h"

namespace harken {

// The audio that a stream is working on, with what earlier passes computed of it. It grows at the
// back and is cut at the front, in voice-activity frames.
class LiveAudio {
 public:
  LiveAudio(Model& model, const Settings& settings) : model_(model), settings_(settings) {}

  void append(std::span<const float> frame, float speech);
  void discard(int frames);

  int frames() const { return static_cast<int>(speech_.size()); }
  TimeSpan time(int frames) const;
  int frame_at(double time) const;
  // The first `frames` of them.
  std::span<const float> samples(int frames) const;
  std::span<const float> speech(int frames) const { return std::span(speech_).first(frames); }
  Window window(int first, int end) const;

  // Encodes the first `frames`. The oldest keep their last encoding.
  std::shared_ptr<const EncodedAudio> encode(int frames, Call& call);

 private:
  int reusable_frames(size_t samples) const;

  Model& model_;
  const Settings& settings_;
  int64_t start_ = 0;  // in samples, on the stream's clock
  std::vector<float> samples_;
  std::vector<float> speech_;
  std::vector<float> energies_;
  size_t analysed_samples_ = 0;
  std::shared_ptr<const EncodedAudio> encoded_;
  size_t encoded_samples_ = 0;
};

}  // namespace harken
