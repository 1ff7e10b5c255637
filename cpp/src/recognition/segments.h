#pragma once

#include <span>
#include <vector>

#include "model/model.h"
#include "recognition/token_segment.h"

namespace harken {

// Turns one channel's TokenSegments, in order, into Segments whose times never go backwards.
class SegmentWriter {
 public:
  SegmentWriter(const Tokenizer& tokenizer, bool word_times, bool keeps_line_breaks = false)
      : tokenizer_(tokenizer), word_times_(word_times), keeps_line_breaks_(keeps_line_breaks) {}

  // Returns nullopt if the segment's text is blank.
  std::optional<Segment> write(const TokenSegment& token_segment);

 private:
  double advance_to(double time);

  const Tokenizer& tokenizer_;
  bool word_times_;
  bool keeps_line_breaks_;  // which are then not blank
  double clock_ = 0;
};

// Throws unless a segment supplied by the caller has the words that its tokens spell.
void check_words(const Tokenizer& tokenizer, const Segment& segment);

// Gives each word its speaker, and cuts segments where the speaker changes.
std::vector<Segment> split_by_speaker(Model& model, std::span<const Segment> segments,
                                      std::span<const Speaker> word_speakers);

}  // namespace harken
