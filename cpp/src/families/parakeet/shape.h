#pragma once

#include <vector>

#include "bundle/bundle.h"
#include "kernels/layout.h"

namespace harken {

// A FastConformer encoder with a token-and-duration transducer, as in Parakeet.
struct TransducerShape {
  static constexpr int kMaxMelFrames = 3000;  // 30 s

  // The front end, in samples.
  int mel_bands = 0;
  int frame_size = 0;
  int fft_size = 0;
  float preemphasis = 0;

  int subsampling = 0;  // mel frames for each of the encoder's
  int width = 0;
  int heads = 0;
  int encoder_layers = 0;

  int predictor_width = 0;
  int predictor_layers = 0;
  int vocabulary_size = 0;     // with the blank
  int blank = 0;               // the token that writes nothing
  std::vector<int> durations;  // the numbers of frames that a token may last
  int max_symbols = 0;         // tokens in one frame

  int frames_for(int mel_frames) const { return kernels::ceil_div(mel_frames, subsampling); }
  int max_frames() const { return frames_for(kMaxMelFrames); }
  // The tokens' logits, then the durations', then padding.
  int logits() const {
    const int used = vocabulary_size + static_cast<int>(durations.size());
    return kernels::ceil_div(used, kernels::kPanelColumns) * kernels::kPanelColumns;
  }
};

inline const TransducerShape& transducer_shape(const Bundle& bundle) {
  return std::any_cast<const TransducerShape&>(bundle.manifest().details);
}

}  // namespace harken
