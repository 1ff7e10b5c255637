#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/call.h"

namespace harken {

// The probability of each candidate being the language spoken, among the candidates.
std::vector<float> language_probabilities(Engine& engine, std::shared_ptr<const EncodedAudio> audio,
                                          std::span<const Language> candidates, Call& call);

}  // namespace harken
