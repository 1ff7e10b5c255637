#pragma once

#include <functional>
#include <span>
#include <vector>

#include "audio/scored_audio.h"
#include "jobs/live/held_utterances.h"
#include "jobs/live/live_language.h"
#include "jobs/live/live_pass.h"
#include "jobs/live/update.h"

namespace harken {

// The speech under way: decides which of its words are shown and confirmed, and how much of its
// audio is still needed. A call that is cancelled changes nothing that it has not finished.
class Utterance {
 public:
  Utterance(const Recognizer& recognizer, ScoredAudio& audio, UpdateWriter& writer,
            std::function<std::vector<Word>()> second_opinion);

  // One pass over all the audio. `paused` says that no word is under way at its end.
  void revise(bool paused, Call& call);
  // For audio that has outgrown a window: confirms and discards as much as it takes.
  void make_room(Call& call);
  // Confirms all its words, or holds them. It may keep their audio, for the next utterance to
  // follow on.
  void conclude(Call& call);
  // At the stream's end, confirms what is held.
  void finish(Call& call);
  void expire_noises() { held_.expire(audio_.time(audio_.frames()).end); }
  double settled_time() const;
  bool holds_words() const { return !confirmed_.empty(); }
  // Once concluded, discards the audio but for a lead-in.
  void release();

  std::vector<LiveWord> hypothesis() const;
  // Nothing until there has been speech to tell it from.
  const Language* language() const { return language_.current(); }

 private:
  PassResult decode(int frames, bool is_last, Call& call);
  std::vector<LiveWord> other_models_words() const;
  PassResult decode_last(int frames, Call& call);
  PassResult decode_alone(int frames, Call& call);
  size_t fill_gaps(PassResult& result, size_t count, bool is_last, Call& call) const;
  void confirm(PassResult result, size_t count, Call& call);
  void confirm_all(int frames, Call& call);
  void cut_at(int frame, Call& call);
  Expectation expected() const { return heard_words_ ? Expectation::speech : Expectation::noise; }
  AudioSpan new_audio(int frames) const;
  SpeechMap new_speech(int frames) const { return SpeechMap(new_audio(frames).speech); }
  bool has_new_words() const;
  int first_unwritten_frame() const;
  double unwritten_speech(int frames) const;
  void show(std::span<const LiveWord> words, std::vector<LiveWord> on_display, double now);
  void trim();
  void discard(size_t words, int frames);

  const Recognizer& recognizer_;
  const Settings& settings_;
  std::unique_ptr<LiveDecoding> decoding_;
  ScoredAudio& audio_;
  UpdateWriter& writer_;
  std::function<std::vector<Word>()> second_opinion_;  // may be empty

  std::vector<int> context_;         // confirmed text whose audio is gone
  std::vector<LiveWord> confirmed_;  // in the audio
  std::vector<LiveWord> tentative_;
  std::vector<LiveWord> shown_;
  double shown_at_ = 0;   // the time of the pass that gave them
  double concluded_ = 0;  // the time up to which all is said

  bool heard_words_ = false;      // in the whole stream
  bool has_pass_failed_ = false;  // the latest

  LiveLanguage language_;
  HeldUtterances held_;
};

}  // namespace harken
