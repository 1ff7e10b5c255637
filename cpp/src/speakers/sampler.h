#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "speakers/bandwidth.h"
#include "speakers/clustering.h"
#include "speakers/embedding.h"
#include "speakers/excerpts.h"

namespace harken {

// What all the recordings of one call share. The networks belong to the model.
struct SpeakerSetup {
  Network* voice_activity = nullptr;
  double vad_threshold = 0.5;
  Network* embedding = nullptr;
  std::filesystem::path embedding_file;
  Network* segmentation = nullptr;  // may be null
  bool names = false;               // whether the voices will be compared with other recordings'
  std::vector<KnownVoice> known;
  std::vector<std::string> warnings;
};

// Takes voice samples from one recording or stream.
class VoiceSampler {
 public:
  explicit VoiceSampler(Network& embedding, bool names = false)
      : embedder_(embedding), names_(names) {}

  std::vector<SpeechExcerpt> plan(const Chunk& chunk, TimeSpan own) const {
    return plan_excerpts(chunk, own, static_cast<int64_t>(embedder_.excerpt_length()));
  }
  // The excerpts must lie within the audio.
  std::vector<VoiceSample> sample(const AudioSpan& audio, std::span<const SpeechExcerpt> excerpts);
  // For the audio so far.
  VoiceScale scale() const { return embedder_.scale(bandwidth_.is_narrowband()); }

 private:
  SpeakerEmbedder embedder_;
  bool names_;
  BandwidthMeter bandwidth_;
};

}  // namespace harken
