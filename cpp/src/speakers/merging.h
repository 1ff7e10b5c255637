#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "speakers/local_labels.h"

namespace harken {

using VoiceSimilarity = std::function<float(const Voice&, const Voice&, Encounters)>;

// Merges the most similar pair again and again, while it reaches `threshold` and more than `fewest`
// voices are left. `encounters` may be empty. Takes memory quadratic in the number of voices.
void merge_voices(std::vector<Voice>& voices, EncounterTable encounters,
                  const VoiceSimilarity& similarity, float threshold, size_t fewest = 1);

}  // namespace harken
