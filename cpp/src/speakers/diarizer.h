#pragma once

#include <functional>
#include <span>
#include <vector>

#include "audio/scored_audio.h"
#include "speakers/sampler.h"
#include "speakers/speaker.h"
#include "speakers/turns.h"

namespace harken {

// Finds who speaks when in one recording. It keeps embeddings, and only the latest audio. For one
// thread at a time. Each `yield` is called often, and may throw to cancel.
class Diarizer {
 public:
  struct Labels {
    std::vector<SpeakerTurn> turns;
    std::vector<Speaker> word_speakers;
  };

  // The setup must outlive the diarizer. `start` is the sample at which the audio begins.
  Diarizer(const SpeakerSetup& setup, int64_t start);

  // Buffers the next samples, at 16 kHz.
  void push(std::span<const float> samples);
  // Works through the buffered audio, in batches.
  void process(const std::function<void()>& yield);

  // Each of these ends the audio. The words are in time order.
  Clustering find_voices(SpeakerCount count, const std::function<void()>& yield);
  Labels finish(std::span<const SpokenWord> words, SpeakerCount count,
                const std::function<void()>& yield);
  // For audio that is one person's channel: all that is heard within the ordered `times`.
  Voice voice_during(std::span<const TimeSpan> times, const std::function<void()>& yield);

  bool heard_overlap() const;
  VoiceScale scale() const { return sampler_.scale(); }

 private:
  // Chunks overlap, and each answers for the part `own`, in its middle.
  struct PlacedChunk {
    Chunk chunk;
    TimeSpan own;
  };

  void score(size_t count);
  void end(const std::function<void()>& yield);
  void process_batch(bool has_ended, const std::function<void()>& yield);

  const SpeakerSetup& setup_;
  VoiceActivity voice_activity_;
  Segmenter segmenter_;
  VoiceSampler sampler_;
  std::vector<float> unscored_;
  ScoredAudio audio_;  // from the next chunk's start
  double covered_until_;
  std::vector<PlacedChunk> chunks_;
  std::vector<VoiceSample> samples_;
};

}  // namespace harken
