#pragma once

#include <span>
#include <string>
#include <vector>

#include "recognition/recognizer.h"
#include "text/language_identifier.h"

namespace harken {

// Parakeet has no language token. This finds the language from its text, and holds that text to
// the call's languages as far as that can be done: by their scripts.
class TextLanguage {
 public:
  // `identifier` is null if it lacks one of the model's languages.
  TextLanguage(const Recognizer& recognizer, const LanguageIdentifier* identifier)
      : recognizer_(recognizer), identifier_(identifier) {}

  // Of the call's languages. All are 0 if there is no text, and there are none without a choice.
  std::vector<float> probabilities(std::span<const TimedToken> tokens) const;
  // The one that the text is clearly in, or null.
  const Language* clear_language(std::span<const TimedToken> tokens) const;
  // The tokens that a second search must not write, if the text is in a wrong script for `usual`.
  std::vector<int> wrong_tokens(std::span<const TimedToken> tokens, const Language& usual) const;

  bool writes(const Language& language) const;
  Doubt doubt(std::span<const TimedToken> tokens) const;

 private:
  std::string text_of(std::span<const TimedToken> tokens) const;
  std::vector<float> identify(const std::string& text, std::span<const Language> languages) const;

  const Recognizer& recognizer_;
  const LanguageIdentifier* identifier_;
};

}  // namespace harken
