#pragma once

#include <optional>
#include <span>
#include <vector>

#include "stream/reading.h"
#include "stream/update.h"
#include "transcribe/language_votes.h"

namespace harken {

// The speech under way: decides which of its words are shown and confirmed, and how much of its
// audio is still needed. A call that is cancelled changes nothing that it has not finished.
class Utterance {
 public:
  Utterance(Model& model, const Settings& settings, LiveAudio& audio, UpdateWriter& writer);

  // One pass over all the audio. `paused` says that no word is under way at its end.
  void revise(bool paused, Call& call);
  // For audio that has outgrown a window: confirms and discards as much as it takes.
  void make_room(Call& call);
  // Confirms all its words. It may keep their audio, for the next utterance to follow on.
  void conclude(Call& call);
  bool holds_words() const { return !confirmed_.empty(); }
  // Once concluded, discards the audio but for a lead-in.
  void release();

  std::span<const LiveWord> hypothesis() const { return std::span(tentative_).first(shown_); }
  // Nothing until there has been speech to tell it from.
  const Language* language() const { return language_; }

 private:
  Reading read(int frames, bool is_last, Call& call);
  void restore_skipped(std::vector<LiveWord>& words, int frames) const;
  void choose_language(const std::shared_ptr<const EncodedAudio>& encoded, int frames, Call& call);
  void confirm(Reading reading, size_t count);
  void confirm_all(int frames, Call& call);
  void recover(int frames, Call& call);
  SpeechMap new_speech(int frames) const;
  bool has_new_words() const;
  int first_unwritten_frame() const;
  double unwritten_speech(int frames) const;
  void trim();
  void retire(size_t words, int frames);

  Model& model_;
  const Settings& settings_;
  LiveAudio& audio_;
  UpdateWriter& writer_;
  Reader reader_;

  std::vector<int> context_;         // confirmed text whose audio is gone
  std::vector<LiveWord> confirmed_;  // in the audio
  std::vector<LiveWord> tentative_;
  size_t shown_ = 0;
  double concluded_ = 0;  // the time up to which all is said

  LanguageVotes votes_;
  std::vector<float> language_scores_;  // of the audio in hand, while it is being detected
  const Language* language_ = nullptr;
  bool language_is_sure_ = false;
};

}  // namespace harken
