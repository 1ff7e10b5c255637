#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace harken {

// A piece of speech that gets one embedding, in samples. The model's input is [begin, end), which
// overlaps the neighbours'. The embedding labels only the part nearest its centre, [own_begin,
// own_end).
struct SpeechExcerpt {
  size_t begin;
  size_t end;
  size_t own_begin;
  size_t own_end;
};

// Covers the speech among `sample_count` samples with half-overlapping excerpts of at most `length`
// samples. None crosses a pause, where the speaker is most likely to change. `speech` has the
// probability of speech for each 512 samples.
std::vector<SpeechExcerpt> plan_excerpts(std::span<const float> speech, size_t sample_count,
                                         size_t length);

}  // namespace harken
