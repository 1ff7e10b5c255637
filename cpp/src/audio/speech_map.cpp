#include "audio/speech_map.h"

#include <algorithm>

namespace harken {

std::span<const float> SpeechMap::range(int first, int end) const {
  first = std::clamp(first, 0, size());
  return probabilities_.subspan(first, std::clamp(end, first, size()) - first);
}

double SpeechMap::seconds_above(float threshold, int first, int end) const {
  const auto frames =
      std::ranges::count_if(range(first, end), [=](float p) { return p >= threshold; });
  return static_cast<double>(frames) * kVoiceFrameSeconds;
}

Speech SpeechMap::level() const {
  // A tightly trimmed word is brief, but fills this much of its audio.
  const double third = size() * kVoiceFrameSeconds / 3;
  const double likely = seconds_above(kLikely);
  const bool is_sure = seconds() >= std::min(kWord, third);
  if (likely >= kLongWord) return is_sure ? Speech::sustained : Speech::doubtful;
  if (is_sure && seconds_above(kClear) >= kSyllable) return Speech::word;
  return likely >= std::min(kSyllable, third) ? Speech::faint : Speech::none;
}

Pause SpeechMap::next_pause(int from) const {
  Pause pause{std::clamp(from, 0, size()), 0};
  while (pause.first < size() && probabilities_[pause.first] >= kPossible) ++pause.first;
  pause.end = pause.first;
  while (pause.end < size() && probabilities_[pause.end] < kPossible) ++pause.end;
  return pause;
}

std::optional<Pause> SpeechMap::longest_pause(int first, int end) const {
  std::optional<Pause> longest;
  end = std::min(end, size());
  for (Pause pause = next_pause(first); pause.first < end; pause = next_pause(pause.end)) {
    const Pause inside{pause.first, std::min(pause.end, end)};
    if (inside.length() >= (longest ? longest->length() : Pause::kShortest)) longest = inside;
  }
  return longest;
}

int SpeechMap::least_speech(int first, int end) const {
  const std::span<const float> part = range(first, end);
  return std::max(first, 0) + static_cast<int>(std::ranges::min_element(part) - part.begin());
}

}  // namespace harken
