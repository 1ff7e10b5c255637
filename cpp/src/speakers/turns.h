#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "speakers/local_labels.h"

namespace harken {

// A stretch in which one voice is heard. Those of different voices may overlap.
struct VoiceSpan {
  TimeSpan time;
  int voice;
};

// Appends, in order of their starts, the spans in the part `own` of a chunk. Each local speaker
// takes the voice of its nearest sample. `voice_of` has each sample's voice.
void add_voice_spans(const Chunk& chunk, TimeSpan own, std::span<const VoiceSample> samples,
                     std::span<const int> voice_of, std::vector<VoiceSpan>& spans);

// Joins each voice's spans across brief pauses, unless another voice comes in between.
std::vector<VoiceSpan> join_turns(std::span<const VoiceSpan> spans);

struct SpokenWord {
  TimeSpan time;
  std::string_view text;
};

// The voice that said each word: the one heard during it, or nearest to it. Where that is in doubt,
// as when two speak at once, a change of voice goes between sentences. There is at least one span.
std::vector<int> voices_of_words(std::span<const VoiceSpan> spans,
                                 std::span<const SpokenWord> words);

}  // namespace harken
