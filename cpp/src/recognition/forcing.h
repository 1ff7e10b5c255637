#pragma once

#include <span>
#include <vector>

#include "audio/audio_span.h"
#include "base/time_span.h"
#include "bundle/manifest.h"
#include "engine/call.h"

namespace harken {

// Has a model read a given text against one encoded window (teacher forcing).
class Forcing {
 public:
  struct Timing {
    std::vector<TimeSpan> tokens;
    bool leaves_out_speech = false;
  };

  virtual ~Forcing() = default;

  // The most tokens of one text.
  virtual size_t room() const = 0;
  // Begins a text, in place of any earlier one.
  virtual void start(const Language& language, Call& call) = 0;
  // Adds at least one token, and returns the log-probability of each. Punctuation that the model
  // would have written first does not count against a token, since a script may have none.
  virtual std::vector<float> append(std::span<const int> tokens, Call& call) = 0;
  // The log-probability that the speech, or a clause of it, ends after the first `count` tokens.
  virtual float ending(size_t count) const = 0;
  // When the tokens at these places are heard, if they are all the text. There is at least one.
  // `audio` is the window's.
  virtual Timing time(std::span<const size_t> places, const AudioSpan& audio) const = 0;
};

}  // namespace harken
