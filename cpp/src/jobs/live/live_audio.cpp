#include "jobs/live/live_audio.h"

#include <algorithm>
#include <cmath>

namespace harken {
namespace {

constexpr size_t kEncoderFrame = 2 * LogMel::kHop;

// A frame's encoding is kept once it has heard this much of what follows it. From small upwards,
// the encoder is most of a pass, and more gains no accuracy.
double settled_seconds(const Architecture& architecture) {
  constexpr int kSmallWidth = 768;
  return architecture.width >= kSmallWidth ? 1 : 2.5;
}

}  // namespace

void LiveAudio::append(std::span<const float> frame, float speech) {
  samples_.insert(samples_.end(), frame.begin(), frame.end());
  speech_.push_back(speech);
}

void LiveAudio::discard(int frames) {
  if (frames <= 0) return;
  const size_t count = first(frames).samples.size();
  samples_.erase(samples_.begin(), samples_.begin() + count);
  speech_.erase(speech_.begin(), speech_.begin() + frames);
  start_ += static_cast<int64_t>(count);
  // Positions count from the window's start, so nothing computed still fits.
  analysed_samples_ = 0;
  encoded_.reset();
}

int LiveAudio::frame_at(double time) const {
  const double frame = std::round((time - to_seconds(start_)) / kVoiceFrameSeconds);
  return std::clamp(static_cast<int>(frame), 0, frames());
}

AudioWindow LiveAudio::window(int first, int end) const {
  const auto [start, samples, speech] = this->first(end).part(first, end);
  return {start, {samples.begin(), samples.end()}, {speech.begin(), speech.end()}};
}

int LiveAudio::reusable_frames(size_t samples) const {
  const int step = engine_.backend().capabilities().reuse_step;
  if (!encoded_ || step == 0 || samples < encoded_samples_) return 0;
  const int64_t settled = static_cast<int64_t>(encoded_samples_) -
                          to_samples(settled_seconds(engine_.bundle().architecture()));
  int frames = static_cast<int>(std::max<int64_t>(settled, 0) / kEncoderFrame);
  // A block never hears what follows it, but for the reach of the convolutions.
  if (const std::optional<EncoderBlocks>& blocks = engine_.bundle().architecture().encoder_blocks) {
    const int whole = static_cast<int>(encoded_samples_ / kEncoderFrame) - 2;
    frames = std::max(frames, whole / blocks->frames * blocks->frames);
  }
  return frames / step * step;
}

std::shared_ptr<const EncodedAudio> LiveAudio::encode(int frames, Call& call) {
  const std::span<const float> heard = first(frames).samples;
  {
    const Stage stage(engine_.profiler(), "mel");
    // The last mel frames reached past the audio, and are computed again.
    const int64_t whole =
        static_cast<int64_t>(std::min(analysed_samples_, heard.size())) - LogMel::kFrameSize / 2;
    engine_.bundle().log_mel().extend(
        heard, static_cast<int>(std::max<int64_t>(whole, 0) / LogMel::kHop), energies_);
    analysed_samples_ = heard.size();
  }
  EncodeOptions options = settings_.encoding();
  options.reusable = true;
  options.earlier = encoded_.get();
  // Whoever turns the silence cache off wants the plain model.
  const bool silence_cache = settings_.options.silence_cache;
  options.reused = silence_cache ? reusable_frames(heard.size()) : 0;
  encoded_ = call.encode(engine_.features(energies_, heard.size(), silence_cache), options);
  encoded_samples_ = heard.size();
  return encoded_;
}

}  // namespace harken
