#include "speakers/local_labels.h"

#include <algorithm>
#include <array>
#include <map>

namespace harken {
namespace {

using LocalSeconds = std::array<float, kLocalSpeakers>;

Encounters encounter(const LocalSeconds& a, const LocalSeconds& b) {
  float total_a = 0;
  float total_b = 0;
  float shared = 0;
  for (int local = 0; local < kLocalSpeakers; ++local) {
    total_a += a[local];
    total_b += b[local];
    shared += a[local] * b[local];
  }
  // One chunk is one judgement, however long the two speak in it.
  constexpr float kMostSeconds = 2.5F;
  const float weight = std::min({total_a, total_b, kMostSeconds});
  const float agreement = shared / (total_a * total_b);
  return {weight * agreement, weight * (1 - agreement)};
}

}  // namespace

LocalLabels label_samples(const Chunk& chunk, std::span<const VoiceSample> samples) {
  const TimeSpan time = chunk.time(0, chunk.frames());
  LocalLabels labels;
  auto sample = std::ranges::partition_point(
      samples, [&](const VoiceSample& early) { return early.time.start < time.start; });
  for (; sample != samples.end() && sample->time.end <= time.end; ++sample) {
    const auto first = chunk.speakers.begin() + chunk.frame_at(sample->time.start);
    const auto end = chunk.speakers.begin() + chunk.frame_at(sample->time.end);
    for (int local = 0; local < kLocalSpeakers; ++local) {
      if (2 * std::count(first, end, 1 << local) <= end - first) continue;
      labels.push_back({static_cast<size_t>(sample - samples.begin()), local});
    }
  }
  return labels;
}

EncounterTable count_encounters(std::span<const VoiceSample> samples,
                                std::span<const LocalLabels> chunks, std::span<const int> voice_of,
                                size_t voices) {
  EncounterTable table(voices, std::vector<Encounters>(voices));
  for (const LocalLabels& labels : chunks) {
    std::map<int, LocalSeconds> present;
    for (const auto& [sample, local] : labels) {
      present[voice_of[sample]][local] += samples[sample].evidence;
    }
    for (const auto& [a, seconds_a] : present) {
      for (const auto& [b, seconds_b] : present) table[a][b].add(encounter(seconds_a, seconds_b));
    }
  }
  return table;
}

std::vector<Encounters> relate_neighbours(size_t samples, std::span<const LocalLabels> chunks) {
  std::vector<Encounters> relations(samples);
  for (const LocalLabels& labels : chunks) {
    for (size_t i = 1; i < labels.size(); ++i) {
      if (labels[i].sample != labels[i - 1].sample + 1) continue;
      Encounters& relation = relations[labels[i].sample];
      ++(labels[i].speaker == labels[i - 1].speaker ? relation.as_one : relation.as_two);
    }
  }
  return relations;
}

}  // namespace harken
