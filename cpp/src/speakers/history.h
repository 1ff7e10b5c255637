#pragma once

#include <span>
#include <utility>
#include <vector>

#include "speakers/clustering.h"
#include "speakers/speaker.h"

namespace harken {

// What a stream remembers of its speakers: a bounded number of each one's latest samples. It
// clusters them afresh with each new sample, so an early mistake does not last, and gives each
// voice the number under which most of its samples were shown.
class SpeakerHistory {
 public:
  // `known` must outlive the history.
  SpeakerHistory(int most_speakers, std::span<const KnownVoice> known)
      : most_speakers_(most_speakers), known_(known) {}

  // Adds samples that follow all that were kept, and finds every sample's voice. `chunk` is the
  // latest audio's segmentation, or null if that does not tell speakers apart.
  void hear(std::vector<VoiceSample> fresh, const Chunk* chunk, const VoiceScale& scale);
  std::span<const VoiceSample> samples() const { return samples_; }
  std::span<const int> voice_of() const { return found_.voice_of; }
  // A voice gets a new number only when it is first asked for.
  Speaker speaker_of(int voice);
  // Keeps the fresh samples that end by this time. Later ones will be heard again, with more audio.
  void keep_until(double time);

 private:
  static constexpr int kUnnumbered = -1;

  void number_voices();
  int free_number() const;
  void forget_oldest();

  int most_speakers_;
  std::span<const KnownVoice> known_;
  std::vector<VoiceSample> samples_;
  std::vector<int> shown_as_;  // for each sample that was kept
  // The times and numbers of the samples that were shown but not kept, and will be heard again.
  std::vector<std::pair<TimeSpan, int>> unsettled_;
  std::vector<Chunk> chunks_;
  Clustering found_;
  std::vector<int> numbers_;        // for each voice
  std::vector<std::string> names_;  // for each voice
  std::vector<std::string> names_of_numbers_;
};

}  // namespace harken
