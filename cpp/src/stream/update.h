#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stream/agreement.h"
#include "transcribe/segments.h"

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
};

// Gathers the next update, and joins confirmed words into segments: one for each sentence.
class UpdateWriter {
 public:
  explicit UpdateWriter(const Tokenizer& tokenizer) : writer_(tokenizer, true) {}

  void confirm(std::span<const LiveWord> words, const Provenance& scores);
  void end_utterance();
  std::vector<DroppedRange>& dropped() { return update_.dropped; }
  Update take(std::span<const LiveWord> hypothesis);

 private:
  void end_segment();

  SegmentWriter writer_;
  Update update_;
  std::optional<Segment> segment_;
  int next_id_ = 0;
  bool spoke_ = false;  // in this utterance
};

}  // namespace harken
