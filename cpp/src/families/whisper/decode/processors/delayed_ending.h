#pragma once

#include <limits>

#include "audio/speech_map.h"
#include "families/whisper/bundle.h"
#include "families/whisper/decode/processors/logit_processor.h"

namespace harken {

// Whisper tends to stop after a sentence, or after a phrase that is about to be repeated, when only
// a little speech follows. This refuses the end token a few times while the decoder's attention is
// still far from the last speech.
class DelayedEnding final : public LogitProcessor {
 public:
  DelayedEnding(const WhisperBundle& bundle, SpeechMap speech)
      : end_(bundle.vocabulary().end), speech_(speech) {}

  std::unique_ptr<LogitProcessor> fork() const override {
    return std::make_unique<DelayedEnding>(*this);
  }

  bool override_best(std::span<const DecodedToken> written, int best,
                     std::span<float> logits) override {
    if (best != end_ || refusals_left_ == 0 || !is_speech_left(written)) return false;
    --refusals_left_;
    logits[end_] = std::numeric_limits<float>::lowest();
    return true;
  }

 private:
  bool is_speech_left(std::span<const DecodedToken> written) const {
    constexpr size_t kLastTokens = 3;
    constexpr double kWordSeconds = 0.5;
    constexpr double kMinSpeechSeconds = 0.3;
    int frame = 0;
    for (const DecodedToken& token : written.last(std::min(kLastTokens, written.size()))) {
      frame = std::max(frame, token.attention->peak_frame());
    }
    const int first = voice_frames(0.02 * frame + kWordSeconds);
    return speech_.seconds_above(SpeechMap::kCertain, first) >= kMinSpeechSeconds;
  }

  int end_;
  SpeechMap speech_;
  int refusals_left_ = 2;
};

}  // namespace harken
