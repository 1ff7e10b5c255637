#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "speakers/comparison.h"
#include "speakers/segmentation.h"

namespace harken {

// The speaker that the segmentation network gave a sample. The number holds only within one chunk.
struct LocalLabel {
  size_t sample;
  int speaker;
};

// One chunk's labels, in the order of the samples.
using LocalLabels = std::vector<LocalLabel>;

// Labels the samples that lie within the chunk, and in which it hears one speaker most of the time.
LocalLabels label_samples(const Chunk& chunk, std::span<const VoiceSample> samples);

// table[a][b], for every two voices. `voice_of` has each sample's voice, below `voices`.
using EncounterTable = std::vector<std::vector<Encounters>>;
EncounterTable count_encounters(std::span<const VoiceSample> samples,
                                std::span<const LocalLabels> chunks, std::span<const int> voice_of,
                                size_t voices);

// For each sample, how the chunks relate it to the one before: each counts as one.
std::vector<Encounters> relate_neighbours(size_t samples, std::span<const LocalLabels> chunks);

}  // namespace harken
