#pragma once

#include <functional>
#include <span>
#include <vector>

#include "recognition/settings.h"

namespace harken {

enum class Certainty {
  unsure,
  likely,   // enough for speech that is over
  decided,  // it also rests on enough speech to hold for what follows
};

// Finds the language of a recording or a stream. Audio votes with its seconds of speech, so neither
// noise nor a first short word fixes the language. With `multilingual`, no vote outlasts its audio.
class LanguageTracker {
 public:
  // Gives the probability of each of the call's languages.
  using Score = std::function<std::vector<float>()>;
  // The most windows or utterances that wait for the language, since each holds memory and text.
  static constexpr int kMostWaiting = 6;

  explicit LanguageTracker(const Settings& settings);

  // Chooses the language for the audio in hand. `score` is not called once the votes are settled.
  void choose(const Score& score, double speech_seconds);
  // Takes newer probabilities for the audio in hand, if there are any, without choosing again.
  void rescore(std::vector<float> probabilities);
  // Adds the vote of this much of the audio in hand.
  void vote(double speech_seconds);
  // The audio in hand is gone, or was noise.
  void forget();
  // All of those, for a window.
  const Language& add(const Score& score, double speech_seconds);

  // Null until there has been speech to tell it from.
  const Language* current() const { return current_; }
  Certainty certainty() const;
  // How much speech that rests on.
  double seconds() const;
  // Whether the lead is so large that no more speech need be scored.
  bool is_settled() const;
  // Whether the votes have come to favour another language than the current one.
  bool is_outvoted() const;

  // Counts towards `share` alone. Decoding must not depend on it, since the order in which windows
  // finish depends on the batch.
  void count(std::span<const float> probabilities, double speech_seconds);
  double share(const Language& language) const;

 private:
  using Votes = std::vector<double>;  // seconds, for each language

  const Language& leader(Votes votes) const;

  const Settings& settings_;
  Votes votes_;
  Votes counted_;
  std::vector<float> probabilities_;  // of the audio in hand
  Votes standing_;                    // with those
  const Language* current_ = nullptr;
  const Language* last_voted_ = nullptr;
};

}  // namespace harken
