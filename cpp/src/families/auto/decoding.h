#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "families/auto/recognizer.h"

namespace harken {

// One section of a recording. The first model decodes it, unless the recording is in a language
// that does not suit it. If it has doubts, so does the second, and the better text is kept.
class AutoDecoding final : public Decoding {
 public:
  AutoDecoding(const AutoRecognizer& recognizer, const AudioSpan& audio, bool is_gap, Call& call)
      : recognizer_(recognizer), audio_(audio), is_gap_(is_gap), call_(call) {}

  std::vector<float> score_languages(Call& call) override;
  Task* language_task() override { return first().language_task(); }
  void start(const DecodingRequest& request) override;
  const DecodingRequest& request() const override { return request_; }
  Task* task() override { return active_ ? active_->task() : nullptr; }
  std::optional<Verdict> judge(Call& call) override;
  bool retry(Call& call) override { return active_->retry(call); }
  std::optional<DecodedText> read() override;

 private:
  // Each encodes the audio when it is first asked for. The second is null if its model is missing.
  Decoding& first();
  Decoding* second();
  const std::vector<float>& heard_languages();
  void start_second();
  bool passes_on(Verdict verdict);
  bool is_first_better(const Verdict& second) const;
  Verdict as_own(const Recognizer& member, Verdict verdict);

  const AutoRecognizer& recognizer_;
  AudioSpan audio_;
  bool is_gap_;
  Call& call_;
  DecodingRequest request_;
  std::unique_ptr<Decoding> first_;
  std::unique_ptr<Decoding> second_;
  Decoding* active_ = nullptr;
  std::vector<float> heard_;  // by the second model
  // Once the first model has passed the section on.
  std::optional<Verdict> first_verdict_;
  std::optional<DecodedText> first_text_;
  std::vector<TimedToken> draft_;
};

}  // namespace harken
