#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "families/whisper/recognizer.h"

namespace harken {

// Whisper's searches for one section of a recording: in a second language if it hears one, and
// after a fault on the whole window, without the prompt, and at rising temperatures.
class WhisperDecoding final : public Decoding {
 public:
  WhisperDecoding(const WhisperRecognizer& recognizer, const AudioSpan& audio, Call& call);

  std::vector<float> score_languages(Call& call) override;
  std::unique_ptr<Forcing> open_forcing() const override;
  void start(const DecodingRequest& request) override;
  const DecodingRequest& request() const override { return request_; }
  Task* task() override { return search_.get(); }
  std::optional<Verdict> judge(Call& call) override;
  bool retry(Call& call) override;
  std::optional<DecodedText> read() override;

 private:
  // The text in the first language, while the audio is decoded in another.
  struct FirstLanguage {
    DecodingRequest request;
    Attempt attempt;
  };

  SearchRequest search_request() const;
  void start_search() { search_ = recognizer_.start(search_request()); }
  bool is_shortened() const { return encoded_->frames() < kWindowFrames; }
  void encode_whole_window(Call& call);
  bool try_other_language(Attempt& attempt);

  const WhisperRecognizer& recognizer_;
  AudioSpan audio_;
  std::shared_ptr<const EncodedAudio> encoded_;
  DecodingRequest request_;
  std::unique_ptr<Search> search_;
  std::vector<Attempt> attempts_;
  Fault fault_ = Fault::none;  // of the last attempt
  size_t temperature_index_ = 0;
  bool language_checked_ = false;
  std::vector<float> heard_languages_;
  std::optional<FirstLanguage> first_language_;
};

}  // namespace harken
