#include "speakers/merging.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace harken {

void merge_voices(std::vector<Voice>& voices, EncounterTable encounters,
                  const VoiceSimilarity& similarity, float threshold, size_t fewest) {
  const size_t count = voices.size();
  encounters.resize(count, std::vector<Encounters>(count));
  std::vector<float> table(count * count);  // for the higher index, then the lower
  const auto compare = [&](size_t a, size_t b) {
    table[std::max(a, b) * count + std::min(a, b)] =
        similarity(voices[a], voices[b], encounters[a][b]);
  };
  for (size_t a = 0; a < count; ++a) {
    for (size_t b = 0; b < a; ++b) compare(a, b);
  }

  std::vector<size_t> left(count);
  std::iota(left.begin(), left.end(), 0);
  while (left.size() > std::max<size_t>(fewest, 1)) {
    size_t kept = left[0];
    size_t merged = left[1];
    float best = std::numeric_limits<float>::lowest();
    for (size_t a = 1; a < left.size(); ++a) {
      for (size_t b = 0; b < a; ++b) {
        if (const float value = table[left[a] * count + left[b]]; value > best) {
          best = value;
          kept = left[b];
          merged = left[a];
        }
      }
    }
    if (best < threshold) break;

    voices[kept].add(voices[merged]);
    std::erase(left, merged);
    for (const size_t other : left) {
      if (other == kept) continue;
      encounters[kept][other].add(encounters[merged][other]);
      encounters[other][kept] = encounters[kept][other];
      compare(kept, other);
    }
  }

  std::vector<Voice> remaining;
  remaining.reserve(left.size());
  for (const size_t index : left) remaining.push_back(std::move(voices[index]));
  voices = std::move(remaining);
}

}  // namespace harken
