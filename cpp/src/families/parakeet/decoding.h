#pragma once

#include <memory>

#include "families/parakeet/recognizer.h"

namespace harken {

// Parakeet's searches for one section of a recording. While it writes nothing for sure speech, the
// audio is tried again with other padding. Text in a wrong script is tried again without it.
class ParakeetDecoding final : public Decoding {
 public:
  ParakeetDecoding(const ParakeetRecognizer& recognizer, const AudioSpan& audio, bool is_gap,
                   Call& call);

  std::vector<float> score_languages(Call& call) override;
  Task* language_task() override { return search_.get(); }
  Doubt doubt() const override { return doubt_; }
  void start(const DecodingRequest& request) override;
  const DecodingRequest& request() const override { return request_; }
  Task* task() override { return request_.language ? search_.get() : nullptr; }
  std::optional<Verdict> judge(Call& call) override;
  std::optional<DecodedText> read() override;

 private:
  Padding padding() const;
  void encode(Call& call);
  bool take_text(Call& call);

  const ParakeetRecognizer& recognizer_;
  AudioSpan audio_;
  size_t padding_index_;
  std::shared_ptr<const EncodedAudio> encoded_;
  DecodingRequest request_;
  std::unique_ptr<TransducerSearch> search_;
  TokenSegment text_;
  Doubt doubt_;
  bool has_script_changed_ = false;
};

}  // namespace harken
