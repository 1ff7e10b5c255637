#include "audio/scored_audio.h"

#include <algorithm>
#include <cmath>

namespace harken {

void ScoredAudio::append(std::span<const float> frame, float speech) {
  samples_.insert(samples_.end(), frame.begin(), frame.end());
  speech_.push_back(speech);
}

void ScoredAudio::discard(int frames) {
  if (frames <= 0) return;
  const size_t count = first(frames).samples.size();
  samples_.erase(samples_.begin(), samples_.begin() + count);
  speech_.erase(speech_.begin(), speech_.begin() + frames);
  start_ += static_cast<int64_t>(count);
}

int ScoredAudio::frame_at(double time) const {
  const double frame = std::round((time - to_seconds(start_)) / kVoiceFrameSeconds);
  return std::clamp(static_cast<int>(frame), 0, frames());
}

AudioWindow ScoredAudio::window(int first, int end) const {
  const auto [start, samples, speech] = this->first(end).part(first, end);
  return {start, {samples.begin(), samples.end()}, {speech.begin(), speech.end()}};
}

}  // namespace harken
