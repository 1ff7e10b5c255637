#include "speakers/naming.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/error.h"

namespace harken {
namespace {

float cosine_distance(std::span<const float> mean, std::span<const float> known) {
  if (known.size() != mean.size()) {
    throw Error(ErrorKind::option, "a known voice has another size than the speaker model gives");
  }
  return 1 - dot_product(mean, known);
}

}  // namespace

std::vector<std::string> name_voices(std::span<const Voice> voices, const VoiceScale& scale,
                                     std::span<const KnownVoice> known,
                                     std::span<const std::string> before) {
  return name_voices(voices, std::vector(voices.size(), scale), known, before);
}

std::vector<std::string> name_voices(std::span<const Voice> voices,
                                     std::span<const VoiceScale> scales,
                                     std::span<const KnownVoice> known,
                                     std::span<const std::string> before) {
  constexpr float kLeewayToStay = 1.3F;
  const float crowding = std::log10(std::max(static_cast<float>(known.size()), 1.0F)) / 2;
  std::vector<std::tuple<float, size_t, const std::string*>> matches;
  for (size_t voice = 0; voice < voices.size(); ++voice) {
    const std::vector<float> mean = voices[voice].for_naming();
    if (mean.empty()) continue;
    const VoiceScale& scale = scales[voice];
    const float least_cosine = std::lerp(scale.known_speaker, scale.known_among_100, crowding);
    for (const KnownVoice& candidate : known) {
      const bool stays = !before.empty() && before[voice] == candidate.name;
      const float distance = cosine_distance(mean, scale.is_narrowband ? candidate.by_telephone
                                                                       : candidate.embedding) /
                             (stays ? kLeewayToStay : 1);
      if (distance <= 1 - least_cosine) {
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
