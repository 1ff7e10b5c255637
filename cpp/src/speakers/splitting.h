#pragma once

#include <functional>
#include <span>
#include <vector>

#include "speakers/local_labels.h"

namespace harken {

// Gives some of one voice's samples to a new voice, for a caller who knows of more speakers than
// were found. The missing person may have said only a word. So it halves a voice only if that is
// likelier to help than to harm, and otherwise takes the single sample that fits its voice least.
// `labels` count from 0 without gaps, and some voice has two samples.
std::vector<int> add_speaker(std::span<const VoiceSample> samples,
                             std::span<const LocalLabels> chunks, std::span<const float> costs,
                             const VoiceComparison& comparison, std::vector<int> labels,
                             const std::function<void()>& yield);

}  // namespace harken
