#include "audio/silent_frames.h"

#include <algorithm>

namespace harken {

std::vector<bool> silent_frames(const AudioSpan& audio, int frame_samples) {
  constexpr float kQuietShare = 1e-3F;
  constexpr float kNoSpeech = 0.1F;
  const std::span<const float> samples = audio.samples;
  std::vector<float> energies((samples.size() + frame_samples - 1) / frame_samples);
  if (energies.empty()) return {};
  for (size_t i = 0; i < samples.size(); ++i) {
    energies[i / frame_samples] += samples[i] * samples[i];
  }
  const float quiet = std::ranges::max(energies) * kQuietShare;
  std::vector<bool> silent(energies.size());
  for (size_t f = 0; f < silent.size(); ++f) {
    const size_t scored = (f * frame_samples + frame_samples / 2) / kVoiceFrame;
    silent[f] =
        energies[f] < quiet || (scored < audio.speech.size() && audio.speech[scored] < kNoSpeech);
  }
  return silent;
}

}  // namespace harken
