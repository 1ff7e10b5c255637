#pragma once

// Whisper's input for up to 30 s of 16 kHz audio, at a length that the engine's back end takes.

#include <memory>
#include <span>

#include "engine/call.h"
#include "families/whisper/bundle.h"

namespace harken {

// The frames of padding to encode with the audio. Those right after speech differ most from the
// rest.
int encoded_padding(const WhisperBundle& bundle);

// The cheapest shape for that much audio and padding. Unless `shortened`, the whole window.
WindowShape window_shape(Engine& engine, size_t samples, bool shortened, int padding);
inline WindowShape window_shape(Engine& engine, size_t samples, bool shortened) {
  return window_shape(engine, samples, shortened, encoded_padding(whisper_bundle(engine)));
}

MelWindow window_features(Engine& engine, std::span<const float> samples, WindowShape shape);
// The same from `LogMel::extend`'s energies.
MelWindow features_of_energies(Engine& engine, std::span<const float> energies, WindowShape shape);

inline std::shared_ptr<const EncodedAudio> encode_window(Engine& engine, Call& call,
                                                         std::span<const float> samples,
                                                         bool shortened,
                                                         const EncodeOptions& options) {
  return call.encode(
      engine, window_features(engine, samples, window_shape(engine, samples.size(), shortened)),
      options);
}

inline std::shared_ptr<const EncodedAudio> encode_window(Call& call, std::span<const float> samples,
                                                         bool shortened,
                                                         const EncodeOptions& options = {}) {
  return encode_window(call.engine(), call, samples, shortened, options);
}

}  // namespace harken
