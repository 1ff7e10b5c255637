#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "families/auto/recognizer.h"

namespace harken {

// The first model makes a stream's passes. If its doubts last, the second is asked for the
// language, and takes over until the utterance ends if that is another. It also makes a doubtful
// last pass.
class AutoLiveDecoding final : public LiveDecoding {
 public:
  explicit AutoLiveDecoding(const AutoRecognizer& recognizer)
      : recognizer_(recognizer), first_{&recognizer.first(), recognizer.first().open_live()} {}

  void encode(const AudioSpan& audio, bool is_last, Call& call) override;
  void forget() override;
  std::vector<float> score_languages(Call& call) override;
  std::pair<Verdict, DecodedText> decode(const LiveRequest& request, Call& call) override;
  double confirmation_wait() const override { return active_->decoding->confirmation_wait(); }
  bool hears_across_pauses() const override { return first_.decoding->hears_across_pauses(); }
  size_t max_prefix_tokens() const override { return active_->decoding->max_prefix_tokens(); }

 private:
  struct Member {
    const Recognizer* recognizer = nullptr;
    std::unique_ptr<LiveDecoding> decoding;
    bool has_encoded = false;  // this pass's audio
  };

  bool has_second(Call& call);
  bool may_pass(const Doubt& doubt);
  LiveDecoding& encoded(Member& member, Call& call) const;
  const std::vector<float>& heard_languages(Call& call);
  const Language* language_for_second(const LiveRequest& request, const Verdict& first, Call& call);
  std::pair<Verdict, DecodedText> decode_with(Member& member, const LiveRequest& request,
                                              const Language& language, Call& call);

  const AutoRecognizer& recognizer_;
  Member first_;
  Member second_;
  Member* active_ = &first_;
  const Language* other_language_ = nullptr;  // in which the second model has taken over
  double next_question_ = 0;                  // the time before which it is not asked again
  bool is_disputed_ = false;                  // the language, so that no word may be confirmed
  std::optional<double> unsure_since_;        // the first model, in every pass

  // Of this pass.
  AudioSpan audio_;
  bool is_last_ = false;
  std::vector<float> heard_;
};

}  // namespace harken
