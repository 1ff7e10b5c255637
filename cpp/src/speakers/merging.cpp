#include "speakers/merging.h"

#include <algorithm>
#include <limits>

namespace harken {

void merge_voices(std::vector<Voice>& voices, const VoiceSimilarity& similarity, float threshold,
                  size_t fewest) {
  // table[a][b] holds the similarity for b < a.
  std::vector<std::vector<float>> table(voices.size());
  for (size_t a = 0; a < voices.size(); ++a) {
    table[a].resize(a);
    for (size_t b = 0; b < a; ++b) table[a][b] = similarity(voices[a], voices[b]);
  }

  while (voices.size() > std::max<size_t>(fewest, 1)) {
    size_t kept = 0;
    size_t merged = 1;
    float best = std::numeric_limits<float>::lowest();
    for (size_t a = 1; a < table.size(); ++a) {
      for (size_t b = 0; b < a; ++b) {
        if (table[a][b] > best) {
          best = table[a][b];
          kept = b;
          merged = a;
        }
      }
    }
    if (best < threshold) return;

    voices[kept].add(voices[merged]);
    voices.erase(voices.begin() + merged);
    table.erase(table.begin() + merged);
    for (size_t a = merged; a < table.size(); ++a) table[a].erase(table[a].begin() + merged);
    for (size_t other = 0; other < voices.size(); ++other) {
      if (other == kept) continue;
      table[std::max(other, kept)][std::min(other, kept)] = similarity(voices[other], voices[kept]);
    }
  }
}

}  // namespace harken
