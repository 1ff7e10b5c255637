#pragma once

#include <functional>
#include <span>
#include <vector>

#include "speakers/voice.h"

namespace harken {

// The index of a voice for each sample: the sequence that resembles the samples most, less a cost
// for each change of voice, which is low at a pause. The samples are in time order; neither they
// nor the voices may be empty.
std::vector<int> assign_to_voices(std::span<const VoiceSample> samples,
                                  std::span<const Voice> voices, float change_cost,
                                  const std::function<void()>& yield);

}  // namespace harken
