#pragma once

// Gives times to text that has been changed: by a user, or by the option `replacements`.

#include <functional>
#include <span>

#include "base/time_span.h"
#include "transcript/transcript.h"

namespace harken {

// Copies of `whole` with these texts, which share its time by their lengths.
std::vector<Word> spread(std::span<const std::string> texts, const Word& whole);

// Times a text by the audio. It gives no words if it cannot.
using Aligner = std::function<std::vector<Word>(const std::string& text)>;

// The words `texts`, which replace `old`, in order and within `room`. Unchanged words keep their
// times. New ones are aligned if they can be, and else take the time of those that they replace.
std::vector<Word> retime(std::span<const Word> old, std::span<const std::string> texts,
                         TimeSpan room, const Aligner& align = {});

// The words cut as `split_words` cuts a text. A model's word may hold several Chinese characters.
std::vector<Word> recut(std::span<const Word> words);

// Makes a segment's words and lines follow its text and times, if those were edited.
void follow_edits(Segment& segment);

}  // namespace harken
