#include "speakers/naming.h"

#include <algorithm>
#include <tuple>

namespace harken {
namespace {

float cosine_distance(const Voice& a, const Voice& b) {
  return 1 - dot_product(a.sum(), b.sum()) / (a.length() * b.length());
}

}  // namespace

std::vector<std::string> name_voices(std::span<const Voice> voices, const VoiceScale& scale,
                                     std::span<const KnownVoice> known,
                                     std::span<const std::string> before) {
  constexpr float kLeewayToStay = 1.3F;
  std::vector<std::tuple<float, size_t, const std::string*>> matches;
  for (size_t voice = 0; voice < voices.size(); ++voice) {
    for (const KnownVoice& candidate : known) {
      const bool stays = !before.empty() && before[voice] == candidate.name;
      const float distance =
          cosine_distance(voices[voice],
                          scale.is_narrowband ? candidate.by_telephone : candidate.voice) /
          (stays ? kLeewayToStay : 1);
      if (distance <= scale.known_speaker) {
        matches.emplace_back(distance, voice, &candidate.name);
      }
    }
  }
  std::ranges::sort(matches);
  std::vector<std::string> names(voices.size());
  for (const auto& [distance, voice, name] : matches) {
    if (names[voice].empty() && std::ranges::count(names, *name) == 0) names[voice] = *name;
  }
  return names;
}

}  // namespace harken
