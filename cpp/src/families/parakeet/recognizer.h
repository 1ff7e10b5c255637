#pragma once

#include <memory>
#include <span>
#include <vector>

#include "families/parakeet/features.h"
#include "families/parakeet/padding.h"
#include "families/parakeet/search.h"
#include "families/parakeet/text_language.h"
#include "recognition/recognizer.h"

namespace harken {

// Besides the Recognizer's own calls, it has the steps that Parakeet's files and streams share.
class ParakeetRecognizer final : public Recognizer {
 public:
  ParakeetRecognizer(Model& model, const TransducerShape& shape,
                     const LanguageIdentifier* identifier, Options options);

  std::unique_ptr<Decoding> encode(const AudioSpan& audio, bool is_gap, Call& call) const override;
  std::unique_ptr<LiveDecoding> open_live() const override;

  bool writes(const Language& language) const override { return text_language_.writes(language); }

  const TextLanguage& text_language() const { return text_language_; }
  MelWindow features(const AudioSpan& audio, const Padding& padding) const;
  int frame_samples() const { return shape_.subsampling * ParakeetFeatures::kHop; }

  // The search goes on after the `known` tokens.
  std::unique_ptr<TransducerSearch> start(std::shared_ptr<const EncodedAudio> encoded,
                                          std::vector<EmittedToken> known = {},
                                          std::vector<int> forbidden = {}) const;
  // A finished search's text, as one segment. It may have no tokens.
  TokenSegment text_of(const TransducerSearch& search, const AudioSpan& audio,
                       const Padding& padding) const;
  // Also gives the text its language, which is `usual` unless it is clearly another. `audio` is
  // what the text should account for.
  Verdict judge(TokenSegment& text, const Language& usual, Doubt doubt, const AudioSpan& audio,
                Expectation expected) const;
  DecodedText read(TokenSegment text, const AudioSpan& audio, bool in_sentences) const;

 private:
  void check_options();

  const TransducerShape& shape_;
  ParakeetFeatures features_;
  TextLanguage text_language_;
  std::vector<int> suppressed_;
};

}  // namespace harken
