#pragma once

#include <span>
#include <vector>

#include "recognition/recognizer.h"

namespace harken {

// Finds a recording's language from its speech alone. Each window votes with its seconds of speech,
// so neither noise nor a first short word fixes the language.
class LanguageVotes {
 public:
  explicit LanguageVotes(const Recognizer& recognizer);

  void add(std::span<const float> probabilities, double speech_seconds);

  const Language& leader() const;
  // How much speech has voted.
  double seconds() const;
  // Of all the votes. 0 if there are none.
  double share(const Language& language) const;
  // Whether the lead is clear enough to write text in that language.
  bool is_sure() const;
  // Whether it also rests on enough speech to hold for what follows.
  bool is_decided() const;
  // Whether it is so large that no more speech need be scored.
  bool settled() const;

 private:
  const Recognizer* recognizer_;
  std::vector<double> votes_;
};

}  // namespace harken
