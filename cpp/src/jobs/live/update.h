#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "jobs/live/agreement.h"
#include "recognition/dictation_writer.h"
#include "recognition/segments.h"
#include "recognition/settings.h"
#include "speakers/tracker.h"

namespace harken {

// What a stream found since its last update. docs/live.md explains the fields.
struct Update {
  std::vector<Word> confirmed;
  std::vector<Word> hypothesis;
  std::vector<Segment> segments;
  bool utterance_ended = false;
  std::optional<std::string> language;
  double time = 0;
  double lag = 0;
  std::vector<DroppedRange> dropped;
  std::vector<std::string> warnings;
  std::optional<double> speech_since;

  // Adds what a later update found.
  void extend(Update later);
};

// Gathers the next update, and joins confirmed words into segments: one for each sentence and
// speaker.
class UpdateWriter {
 public:
  // `speakers` may be null.
  UpdateWriter(const Tokenizer& tokenizer, const Settings& settings, SpeakerTracker* speakers);

  void confirm(std::span<const LiveWord> words, const WindowScores& scores);
  void end_utterance();
  // Confirms the mark that dictation holds back at the end of an utterance.
  void release_mark();
  void drop(std::span<const DroppedRange> ranges);
  void warn(std::string message) { update_.warnings.push_back(std::move(message)); }
  Update take(std::span<const LiveWord> hypothesis, const Language* language);

 private:
  void confirm_alike(std::span<const LiveWord> words, const WindowScores& scores);
  void add_ending(std::span<const TimedToken> ending);
  void label(std::vector<Segment>& parts);
  void end_segment();

  const Tokenizer& tokenizer_;
  const Respelling& respelling_;
  SpeakerTracker* speakers_;
  std::optional<DictationWriter> dictation_;
  SegmentWriter writer_;
  Update update_;
  std::optional<Segment> segment_;
  int next_id_ = 0;
  bool spoke_ = false;  // in this utterance
};

}  // namespace harken
