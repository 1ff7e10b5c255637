#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/call.h"
#include "families/whisper/bundle.h"
#include "families/whisper/decode/search.h"

namespace harken {

// The probability of each candidate being the language spoken, among the candidates.
std::vector<float> language_probabilities(Engine& engine, std::shared_ptr<const EncodedAudio> audio,
                                          std::span<const Language> candidates, Call& call);

// The same, from the first step of a search.
std::vector<float> heard_languages(const WhisperBundle& bundle, const Search& search,
                                   std::span<const Language> candidates);

}  // namespace harken
