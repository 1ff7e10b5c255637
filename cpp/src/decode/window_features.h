#pragma once

// Whisper's input for up to 30 s of 16 kHz audio, at a length that the engine's back end takes.

#include <memory>
#include <span>

#include "engine/call.h"

namespace harken {

// The encoder frames to compute for this much audio.
int encoder_frames(Engine& engine, size_t samples, bool silence_cache);

MelWindow window_features(Engine& engine, std::span<const float> samples, bool silence_cache);
// The same from `LogMel::extend`'s energies of that many samples.
MelWindow window_features(Engine& engine, std::span<const float> energies, size_t samples,
                          bool silence_cache);

inline std::shared_ptr<const EncodedAudio> encode_window(Call& call, std::span<const float> samples,
                                                         bool silence_cache,
                                                         const EncodeOptions& options = {}) {
  return call.encode(window_features(call.engine(), samples, silence_cache), options);
}

}  // namespace harken
