#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "audio/scored_audio.h"
#include "speakers/history.h"
#include "speakers/sampler.h"
#include "speakers/turns.h"

namespace harken {

// Gives speakers to a stream's words as they are confirmed, in bounded time and memory.
class SpeakerTracker {
 public:
  SpeakerTracker(SpeakerSetup setup, int most_speakers);
  SpeakerTracker(const SpeakerTracker&) = delete;
  SpeakerTracker& operator=(const SpeakerTracker&) = delete;

  const std::vector<std::string>& warnings() const { return setup_.warnings; }
  // One stream may carry on with the speakers of another, which has ended. Its times start at 0.
  void begin_stream();
  // One voice-activity frame, and its score. No word before `settled_time` will be labelled.
  void append(std::span<const float> frame, float speech, double settled_time);
  // The words follow those of earlier calls.
  std::vector<Speaker> label(std::vector<SpokenWord> given);

 private:
  std::vector<Speaker> label_in(const AudioSpan& audio, std::span<const SpokenWord> words);

  SpeakerSetup setup_;
  Segmenter segmenter_;
  VoiceSampler sampler_;
  SpeakerHistory history_;
  ScoredAudio audio_;
  double stream_start_ = 0;
  double sampled_until_ = 0;
  // The last word that was labelled, which tells whether the next one continues a sentence.
  TimeSpan last_time_{};
  std::string last_text_;
  Speaker last_speaker_ = numbered_speaker(0);
};

}  // namespace harken
