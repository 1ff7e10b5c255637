#pragma once

#include <vector>

#include "recognition/language_votes.h"
#include "recognition/window_job.h"

namespace harken {

// A stream's language, from the speech that is over and from the audio in hand.
class LiveLanguage {
 public:
  explicit LiveLanguage(const Recognizer& recognizer);

  // Null until there has been speech to tell it from.
  const Language* current() const { return current_; }
  // Whether words may be confirmed in it while they are being spoken, and once they are over.
  bool is_sure() const;
  bool is_sure_enough_to_conclude() const;
  // Whether the speech so far has come to favour another language.
  bool is_outvoted() const { return votes_.seconds() > 0 && &votes_.leader() != current_; }

  // These choose the language for the audio in hand.
  void choose(const AudioSpan& audio, LiveDecoding& decoding, Call& call);
  void choose(WindowJob& job, double speech_seconds, Call& call);
  // Takes newer probabilities for the audio in hand, if there are any, without choosing again.
  void update(std::vector<float> probabilities);
  // Adds the vote of this much of the audio in hand.
  void commit(double speech_seconds);
  // The audio in hand is gone, or was noise.
  void forget();

 private:
  void tally(double speech_seconds);

  const Recognizer& recognizer_;
  LanguageVotes votes_;
  std::vector<float> probabilities_;  // of the audio in hand
  LanguageVotes standing_;            // with those
  const Language* current_ = nullptr;
  const Language* spoken_ = nullptr;  // in the last audio that had words
};

}  // namespace harken
