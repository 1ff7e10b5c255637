#pragma once

#include <deque>
#include <vector>

#include "jobs/live/live_pass.h"
#include "jobs/live/update.h"

namespace harken {

// Utterances at a stream's start that are over, but cannot be confirmed yet: their language was
// barely heard, or they may be noise. Later speech settles both, as it does in a file.
class HeldUtterances {
 public:
  HeldUtterances(const Recognizer& recognizer, UpdateWriter& writer)
      : recognizer_(recognizer), writer_(writer) {}

  // `pass` has no words if the audio was taken for noise.
  void add(AudioWindow audio, const Language& language, PassResult pass);
  bool is_full() const;
  // Infinity if none is held.
  double start() const;
  std::vector<LiveWord> words() const;

  // Decodes them again, and confirms them. Without a language, each keeps its own.
  void confirm(const Language* language, Expectation expected, Call& call);
  // Reports as dropped the noises that no speech has followed soon.
  void expire(double now);

 private:
  struct Held {
    AudioWindow audio;
    const Language* language;
    PassResult pass;
  };

  const Recognizer& recognizer_;
  UpdateWriter& writer_;
  std::deque<Held> held_;
};

}  // namespace harken
