#pragma once

#include <span>

#include "speakers/voice.h"

namespace harken {

// An embedding model's cosines, for wideband or for telephone audio, where voices are more alike.
struct VoiceScale {
  // Between one person's consecutive samples, in a usual recording.
  float usual_likeness;
  // The least mean between the samples of two voices of one person, in such a recording.
  float same_speaker;
  // The least between the means of a voice and a known one from another recording, where one voice
  // is known and where a hundred are. Among more, some stranger comes closer.
  float known_speaker;
  float known_among_100;
  bool is_narrowband;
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

// Judges the voices of one recording. Echo and noise change every cosine, so it first measures how
// alike one person's samples are there.
class VoiceComparison {
 public:
  // The samples are in time order.
  VoiceComparison(std::span<const VoiceSample> samples, const VoiceScale& scale);

  // 0 where one speaker is as likely as two, and about 1 for one person in one setting. It does not
  // grow stricter with more speech, since a person's recordings differ however long they are.
  float sameness(const Voice& a, const Voice& b, Encounters encounters = {}) const;
  // How well the sample suits the voice, weighted by its evidence.
  float fit(const VoiceSample& sample, const Voice& voice) const;

 private:
  float threshold_;
  float margin_;
};

}  // namespace harken
