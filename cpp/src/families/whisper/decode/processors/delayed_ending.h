#pragma once

#include <limits>

#include "audio/speech_map.h"
#include "families/whisper/bundle.h"
#include "families/whisper/decode/processors/logit_processor.h"
#include "families/whisper/frames.h"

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
    constexpr size_t kLastTokens = 3;  // enough to reach back past punctuation
    int frame = 0;
    for (const DecodedToken& token : written.last(std::min(kLastTokens, written.size()))) {
      frame = std::max(frame, token.attention->peak_frame());
    }
    return speech_.seconds(voice_frames(kFrameSeconds * frame + kWord)) >= kWord;
  }

  int end_;
  SpeechMap speech_;
  int refusals_left_ = 2;  // more would force it to invent words
};

}  // namespace harken
