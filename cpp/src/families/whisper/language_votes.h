#pragma once

#include <span>
#include <vector>

#include "families/whisper/window_job.h"

namespace harken {

// Finds a recording's language from its speech alone. Each window votes with its seconds of speech
// until the lead is clear, so neither noise nor a first short word fixes the language.
class LanguageVotes {
 public:
  explicit LanguageVotes(const WindowDecoder& decoder);

  // The language in which to decode the job's window.
  const Language& detect(WindowJob& job, double speech_seconds, Call& call);
  const Language& leader() const;

  // `detect` in separate steps, for speech that is still arriving.
  struct Tally {
    const Language* language;
    float share;
    double seconds;  // of speech that has voted
  };
  // Whether the language is decided, so that no more speech need be scored.
  bool settled() const;
  // The standing if this vote were added.
  Tally tally(std::span<const float> probabilities, double speech_seconds) const;
  void add(std::span<const float> probabilities, double speech_seconds);

 private:
  const WindowDecoder& decoder_;
  const Settings& settings_;
  std::vector<double> votes_;
};

}  // namespace harken
