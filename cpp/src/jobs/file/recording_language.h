#pragma once

#include <map>
#include <string>

#include "recognition/language_votes.h"
#include "recognition/window_job.h"

namespace harken {

// The language of a recording, which all its channels share.
class RecordingLanguage {
 public:
  explicit RecordingLanguage(const Recognizer& recognizer)
      : recognizer_(recognizer), votes_(recognizer), all_votes_(recognizer) {}

  // Has a new window vote, unless the language is settled. Returns whether it voted.
  bool hear(WindowJob& job, double speech_seconds, Call& call);
  // With `multilingual`, that of the last window.
  const Language& leader() const { return votes_.leader(); }
  // Until it is, windows wait for later ones to vote.
  bool is_decided() const;
  const LanguageVotes& votes() const { return votes_; }

  // These count towards the summary alone. Decoding must not depend on them, since the order in
  // which windows finish depends on the batch.
  void add_late_vote(std::span<const float> probabilities, double speech_seconds);
  void add_text(const Segment& segment);
  // The summary's language is the one in which most of the recording was written.
  void report(Summary& summary) const;

 private:
  const Recognizer& recognizer_;
  LanguageVotes votes_;
  LanguageVotes all_votes_;
  std::map<std::string, double> written_seconds_;
};

}  // namespace harken
