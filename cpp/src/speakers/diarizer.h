#pragma once

#include <functional>
#include <span>
#include <vector>

#include "backend/network.h"
#include "speakers/clustering.h"
#include "speakers/embedding.h"
#include "speakers/turns.h"
#include "speakers/voice.h"

namespace harken {

// Finds who speaks when in one recording. Keeps embeddings, never audio. For one thread at a time.
class Diarizer {
 public:
  struct Labels {
    std::vector<SpeakerTurn> turns;
    std::vector<int> word_speakers;
  };

  // The model must outlive the diarizer.
  explicit Diarizer(Network& embedding_model) : embedder_(embedding_model) {}

  // Takes non-overlapping stretches of up to 30 s of 16 kHz mono audio, in time order. `speech` has
  // the probability of speech for each 512 samples.
  void add(double start_seconds, std::span<const float> samples, std::span<const float> speech);

  // Gives a speaker to each of the words, which are in time order. `yield` is called often
  // and may throw to cancel.
  Labels finish(std::span<const TimeSpan> words, SpeakerCount count,
                const std::function<void()>& yield);

 private:
  SpeakerEmbedder embedder_;
  std::vector<VoiceSample> voice_samples_;
};

}  // namespace harken
