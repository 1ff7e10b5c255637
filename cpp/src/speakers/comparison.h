#pragma once

#include <span>

#include "speakers/voice.h"

namespace harken {

// How an embedding model's vectors spread. The unit of the distances, which are squared, is the
// noise: the variance of one speaker's samples.
struct VoiceScale {
  float usual_noise;
  // Between the means of one speaker at different times, however much each holds.
  float drift;
  // Between the means of two speakers.
  float separation;
  // The greatest cosine distance at which a voice is taken for one known from another recording.
  float known_speaker;
  // Whether these hold for telephone audio, in which all voices are more alike.
  bool is_narrowband;
};

// Measures a recording's noise. A telephone line or an echo makes all voices more alike, and lively
// speech makes each vary more, so no fixed threshold suits every recording.
class NoiseMeter {
 public:
  // `later` is the second sample after `earlier`, so their excerpts hardly overlap.
  void add(const VoiceSample& earlier, const VoiceSample& later);
  float noise(const VoiceScale& scale) const;

 private:
  double sum_ = 0;
  double count_ = 0;
};

// The seconds for which two voices spoke close together in time, by whether the segmentation
// network took them for one speaker or for two. It can tell apart voices whose embeddings are
// alike.
struct Encounters {
  float as_one = 0;
  float as_two = 0;

  void add(const Encounters& other) {
    as_one += other.as_one;
    as_two += other.as_two;
  }
};

// Judges the voices of one recording.
struct VoiceComparison {
  VoiceScale scale;
  float noise;

  // The log-odds that both are one speaker's.
  float odds_of_same(const Voice& a, const Voice& b, Encounters encounters = {}) const;
  // The log-likelihood of the sample, up to a constant, if it is the voice's.
  float fit(const VoiceSample& sample, const Voice& voice) const;
};

}  // namespace harken
