#pragma once

#include <memory>
#include <vector>

#include "transcribe/settings.h"

namespace harken {

// Finds a recording's language from its speech alone. Each window votes with its seconds of speech
// until the lead is clear, so neither noise nor a first short word fixes the language.
class LanguageVotes {
 public:
  explicit LanguageVotes(const Settings& settings);

  // The language in which to decode this audio.
  const Language& listen(Model& model, std::shared_ptr<const EncodedAudio> audio,
                         double speech_seconds, Call& call);
  const Language& leader() const;

 private:
  const Settings& settings_;
  std::vector<double> votes_;
};

}  // namespace harken
