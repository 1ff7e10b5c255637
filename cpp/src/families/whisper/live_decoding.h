#pragma once

#include <memory>
#include <vector>

#include "families/whisper/recognizer.h"
#include "families/whisper/window_features.h"

namespace harken {

// Its searches have no timestamp tokens; words get their times from attention.
class WhisperLiveDecoding final : public LiveDecoding {
 public:
  explicit WhisperLiveDecoding(const WhisperRecognizer& recognizer) : recognizer_(recognizer) {}

  void encode(const AudioSpan& audio, bool is_last, Call& call) override;
  std::vector<float> score_languages(Call& call) override;
  std::pair<Verdict, DecodedText> decode(const LiveRequest& request, Call& call) override;
  size_t max_prefix_tokens() const override;

  const std::shared_ptr<const EncodedAudio>& encoded() const { return encoded_; }

 private:
  int reusable_frames(size_t samples) const;
  bool can_reuse_sample(const WindowShape& shape, size_t samples) const;

  const WhisperRecognizer& recognizer_;
  int64_t start_ = 0;  // of the audio that the rest was computed from
  std::vector<float> energies_;
  size_t analysed_samples_ = 0;
  AudioSpan audio_;  // of this pass
  std::shared_ptr<const EncodedAudio> encoded_;
  size_t encoded_samples_ = 0;
  size_t sampled_samples_ = 0;  // the audio of the last pass that encoded the padding's sample
  bool has_scored_languages_ = false;  // since the last pass was encoded
};

}  // namespace harken
