#pragma once

#include <functional>
#include <span>
#include <vector>

#include "speakers/local_labels.h"
#include "speakers/naming.h"

namespace harken {

// How many speakers there may be, both bounds included.
struct SpeakerCount {
  int min = 1;
  int max = 20;
};

struct Clustering {
  std::vector<Voice> voices;
  std::vector<int> voice_of;  // for each sample
};

// The samples are in time order. There are fewer than `count.min` voices only if there are fewer
// samples. A known voice is found however little it says. Time and memory are linear in the
// samples.
Clustering cluster_speakers(std::span<const VoiceSample> samples,
                            std::span<const LocalLabels> chunks, const VoiceScale& scale,
                            SpeakerCount count, std::span<const KnownVoice> known,
                            const std::function<void()>& yield);

}  // namespace harken
