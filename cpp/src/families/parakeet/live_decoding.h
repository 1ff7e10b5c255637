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

  void encode(const AudioSpan& audio, Call& call) override;
  std::pair<Verdict, Reading> decode(const LiveRequest& request, Call& call) override;

 private:
  Padding padding() const;
  int reusable_frames(size_t samples) const;
  std::pair<Verdict, Reading> search(const LiveRequest& request, Call& call);

  const ParakeetRecognizer& recognizer_;
  std::shared_ptr<const EncodedAudio> encoded_;
  int64_t start_ = 0;  // of the audio that was encoded
  size_t encoded_samples_ = 0;
  std::vector<EmittedToken> known_;  // the tokens of frames that have not changed since
  size_t padding_index_ = 0;
  double restarted_ = 0;  // the time at which skipped speech last had all the audio encoded afresh
};

}  // namespace harken
