#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "families/auto/model.h"
#include "recognition/recognizer.h"

namespace harken {

// A recognizer over two others. Besides the Recognizer's own calls, it has the steps that its files
// and streams share: turning each member's languages and tokens into its own, and back.
class AutoRecognizer final : public Recognizer {
 public:
  AutoRecognizer(AutoModel& model, std::unique_ptr<Recognizer> first, Options options)
      : Recognizer(model, std::move(options)), auto_model_(model), first_(std::move(first)) {}

  std::unique_ptr<Decoding> encode(const AudioSpan& audio, bool is_gap, Call& call) const override;
  std::unique_ptr<LiveDecoding> open_live() const override;
  void set_hotwords(const std::vector<std::string>& terms) override;

  const Recognizer& first() const { return *first_; }
  // Null if it cannot be had. A recognizer asks for it only once.
  const Recognizer* second(Call& call) const;
  // Says in a verdict of the first model that the second is missing, if it was wanted.
  void note_missing(Verdict& verdict) const;

  // Whether the first model is to try speech in this language.
  bool suits_first(const Language& language) const;
  // The member's own, or else its first.
  static const Language& language_in(const Recognizer& member, const std::string& code);
  // A member's probabilities, for this recognizer's languages.
  std::vector<float> own_order(const Recognizer& member,
                               std::span<const float> probabilities) const;
  const Language& likeliest(std::span<const float> probabilities) const;
  // Whether the first model's text is enough to tell the language.
  static bool shows_language(std::span<const float> written, const Doubt& doubt);
  // Weighs the language of the first model's text against the one that the second hears. `usual` is
  // that of the recording so far, and may be null.
  std::vector<float> weigh(std::span<const float> written, const Doubt& doubt,
                           std::vector<float> heard, const Language* usual) const;

  // Tokens of either model as this member's own, with the same times.
  std::vector<TimedToken> tokens_for(const Recognizer& member,
                                     std::span<const TimedToken> tokens) const;
  // Turns the second model's ids into this recognizer's.
  static void raise_ids(DecodedText& text);

 private:
  AutoModel& auto_model_;
  std::unique_ptr<Recognizer> first_;
  mutable std::unique_ptr<Recognizer> second_;
  mutable std::string failure_;  // to open the second
};

}  // namespace harken
