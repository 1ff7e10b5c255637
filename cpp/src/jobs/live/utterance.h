#pragma once

#include <functional>
#include <vector>

#include "jobs/live/display.h"
#include "jobs/live/held_utterances.h"
#include "jobs/live/live_buffer.h"
#include "recognition/language_tracker.h"

namespace harken {

// Decodes the speech under way, and decides which of its words are confirmed. A call that is
// cancelled changes nothing that it has not finished.
class Utterance {
 public:
  // `other_words` gives another model's hypothesis, and may be empty.
  Utterance(const Recognizer& recognizer, LiveBuffer& audio, UpdateWriter& writer,
            std::function<std::vector<Word>()> other_words);

  // One pass over all the audio. `paused` says that no word is under way at its end.
  void revise(bool paused, Call& call);
  // For audio that has outgrown a window: confirms and discards as much as it takes.
  void make_room(Call& call);
  // Confirms all its words, or holds them. It may keep their audio, for the next utterance to
  // follow on.
  void conclude(Call& call);
  // Once concluded, discards the audio but for a lead-in.
  void release();
  // At the stream's end, confirms what is held.
  void finish(Call& call);
  void expire_noises() { held_.expire(audio_.now()); }
  double settled_time() const { return std::min(audio_.concluded(), held_.start()); }

  std::vector<LiveWord> hypothesis() const;
  // Nothing until there has been speech to tell it from.
  const Language* language() const { return language_.current(); }
  // Whether words may be confirmed while they are being spoken.
  bool knows_language() const;

 private:
  std::vector<LiveWord> other_models_words() const;
  Expectation expected() const { return heard_words_ ? Expectation::speech : Expectation::noise; }
  PassResult decode(int frames, bool is_last, Call& call);
  PassResult decode_last(int frames, Call& call);
  size_t fill_gaps(PassResult& result, size_t count, bool is_last, Call& call) const;
  void confirm(PassResult result, size_t count, Call& call);
  void confirm_all(int frames, Call& call);
  void cut_at(int frame, Call& call);
  void restart_if_stuck(Fault fault);
  void trim();
  void discard(LiveBuffer::Cut cut);

  const Recognizer& recognizer_;
  const Settings& settings_;
  std::unique_ptr<LiveDecoding> decoding_;
  LiveBuffer& audio_;
  UpdateWriter& writer_;
  std::function<std::vector<Word>()> other_words_;

  std::vector<LiveWord> tentative_;
  bool heard_words_ = false;      // in the whole stream
  bool has_pass_failed_ = false;  // the latest
  LanguageTracker language_;
  Display display_;
  HeldUtterances held_;
};

}  // namespace harken
