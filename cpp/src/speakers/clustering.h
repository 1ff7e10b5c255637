#pragma once

#include <functional>
#include <span>
#include <vector>

#include "speakers/voice.h"

namespace harken {

// How many speakers there may be, both bounds included.
struct SpeakerCount {
  int min = 1;
  int max = 20;
};

// A speaker, counted from 0, for each of the samples, which are in time order. There are fewer than
// `count.min` speakers only if there are fewer samples. Time and memory are linear in the samples.
std::vector<int> cluster_speakers(std::span<const VoiceSample> samples, const VoiceScale& scale,
                                  SpeakerCount count, const std::function<void()>& yield);

}  // namespace harken
