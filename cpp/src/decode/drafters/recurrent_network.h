#pragma once

#include <array>
#include <span>
#include <vector>

#include "model/drafter_weights.h"

namespace harken {

// The recurrent drafter's arithmetic over one window. It is small enough to run on the calling
// thread, whatever the back end.
class RecurrentNetwork {
 public:
  struct Beam {
    std::array<float, DrafterWeights::kSize> state{};
    int token_class = 0;  // the last one written
    int frame = 0;        // where that was spoken, in the drafter's frames
  };

  // `states` is the encoder's output.
  RecurrentNetwork(const DrafterWeights& weights, std::span<const float> states);

  // From the decoder's hidden state, which is empty before its first step.
  Beam begin(std::span<const float> hidden, int token_class, int encoder_frame);
  // Moves each beam past its token, and returns the logits of the next: beams x classes.
  std::span<const float> advance(std::span<Beam> beams);

 private:
  void listen(std::span<const float> states);
  void update_states(std::span<Beam> beams);
  void attend(Beam& beam, const float* query, float* heard) const;

  const DrafterWeights& weights_;
  int frames_ = 0;
  std::vector<float> features_;
  std::vector<float> keys_;
  std::vector<float> embeddings_, states_, input_gates_, state_gates_, queries_, joined_, mixed_,
      projected_, logits_;
};

}  // namespace harken
