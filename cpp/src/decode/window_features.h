#pragma once

// Whisper's input for up to 30 s of 16 kHz audio, at a length that the engine's back end takes.

#include <memory>
#include <span>

#include "engine/call.h"

namespace harken {

// In frames. The padding right after speech differs most from the silence cache's mean, so it is
// encoded afresh.
constexpr int kEncodedPadding = 50;

// The encoder frames that hold this much audio.
int audible_frames(size_t samples);
// The encoder frames to compute for it.
int encoder_frames(Engine& engine, size_t samples, bool silence_cache,
                   int padding = kEncodedPadding);

MelWindow window_features(Engine& engine, std::span<const float> samples, bool silence_cache,
                          int padding = kEncodedPadding);
// The same from `LogMel::extend`'s energies of that many samples.
MelWindow window_features(Engine& engine, std::span<const float> energies, size_t samples,
                          bool silence_cache, int padding = kEncodedPadding);

inline std::shared_ptr<const EncodedAudio> encode_window(Call& call, std::span<const float> samples,
                                                         bool silence_cache,
                                                         const EncodeOptions& options = {}) {
  return call.encode(window_features(call.engine(), samples, silence_cache), options);
}

}  // namespace harken
