#pragma once

#include <memory>
#include <vector>

#include "families/parakeet/recognizer.h"

namespace harken {

// One search for a piece of a recording. Another would give the same text, so there is no retry.
class ParakeetDecoding final : public Decoding {
 public:
  ParakeetDecoding(const ParakeetRecognizer& recognizer, const AudioSpan& audio, Call& call);

  void start(const DecodingRequest& request) override;
  const DecodingRequest& request() const override { return request_; }
  Task* task() override { return search_.get(); }
  std::optional<Verdict> judge(Call& call) override;
  std::optional<Reading> read() override;

 private:
  const ParakeetRecognizer& recognizer_;
  AudioSpan audio_;
  std::shared_ptr<const EncodedAudio> encoded_;
  DecodingRequest request_;
  std::unique_ptr<TransducerSearch> search_;
  TokenSegment text_;
};

// A pass encodes only the newest frames, and decodes only those after the prefix.
class ParakeetLiveDecoding final : public LiveDecoding {
 public:
  explicit ParakeetLiveDecoding(const ParakeetRecognizer& recognizer) : recognizer_(recognizer) {}

  void encode(const AudioSpan& audio, Call& call) override;
  std::pair<Verdict, Reading> decode(const LiveRequest& request, Call& call) override;

 private:
  int reusable_frames(size_t samples) const;

  const ParakeetRecognizer& recognizer_;
  int64_t start_ = 0;  // of the audio that the rest was computed from
  std::vector<float> energies_;
  size_t analysed_samples_ = 0;
  std::shared_ptr<const EncodedAudio> encoded_;
  size_t encoded_samples_ = 0;
};

}  // namespace harken
