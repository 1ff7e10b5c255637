#pragma once

#include <memory>
#include <vector>

#include "families/parakeet/recognizer.h"

namespace harken {

// A pass encodes and decodes only the newest frames. It cannot be made to start with the prefix,
// since a word may move by several frames from one pass to the next. Its text is matched to the
// prefix afterwards.
class ParakeetLiveDecoding final : public LiveDecoding {
 public:
  explicit ParakeetLiveDecoding(const ParakeetRecognizer& recognizer) : recognizer_(recognizer) {}

  void encode(const AudioSpan& audio, bool is_last, Call& call) override;
  void forget() override { encoded_samples_ = 0; }
  std::vector<float> score_languages(Call& call) override;
  Doubt doubt() const override { return doubt_; }
  std::pair<Verdict, DecodedText> decode(const LiveRequest& request, Call& call) override;
  // It is sure of words too soon, and a pass differs little from the last.
  double confirmation_wait() const override { return 0.7; }
  // After a finished sentence, it is slow to start again, and may invent words for the pause.
  bool hears_across_pauses() const override { return false; }

 private:
  Padding padding() const;
  int reusable_frames(int64_t samples) const;
  int move_start(int64_t start);
  TokenSegment search(std::vector<int> forbidden, Call& call);
  // This pass's text in any script. It also sets the doubt.
  const TokenSegment& free_text(Call& call);

  const ParakeetRecognizer& recognizer_;
  std::shared_ptr<const EncodedAudio> encoded_;
  int64_t start_ = 0;  // of the audio that was encoded
  int64_t encoded_samples_ = 0;
  int64_t extra_lead_ = 0;  // samples of padding; after a trim, they keep the frames in place
  std::vector<EmittedToken> known_;  // the tokens of frames that have not changed since
  size_t reused_tokens_ = 0;

  // Of this pass.
  AudioSpan audio_;
  bool is_last_ = false;
  std::optional<TokenSegment> text_;
  Doubt doubt_;
};

}  // namespace harken
