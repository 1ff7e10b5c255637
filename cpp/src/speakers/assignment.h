#pragma once

#include <functional>
#include <span>
#include <vector>

#include "speakers/comparison.h"

namespace harken {

// What a change of speaker before each sample costs, in the units of VoiceComparison::fit. It is
// low at a pause, and below zero where the segmentation network heard a change.
std::vector<float> change_costs(std::span<const VoiceSample> samples,
                                std::span<const Encounters> relations);

// The index of a voice for each sample: the sequence that fits the samples best, less the costs of
// its changes. The samples are in time order; neither they nor the voices may be empty.
std::vector<int> assign_to_voices(std::span<const VoiceSample> samples,
                                  std::span<const Voice> voices, std::span<const float> costs,
                                  const VoiceComparison& comparison,
                                  const std::function<void()>& yield);

}  // namespace harken
