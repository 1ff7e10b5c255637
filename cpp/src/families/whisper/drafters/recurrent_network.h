#pragma once

#include <span>
#include <vector>

#include "families/whisper/drafters/weights.h"

namespace harken {

// The drafter's network on the CPU. It is small enough to run on the calling thread alone.
class RecurrentNetwork final : public DraftNetwork {
 public:
  // `states` is the encoder's output.
  RecurrentNetwork(const DrafterWeights& weights, std::span<const float> states);

  Beam begin(std::span<const float> hidden, int token_class, int encoder_frame) override;
  std::span<const float> advance(std::span<Beam> beams) override;

 private:
  void listen(std::span<const float> states);
  void update_states(std::span<Beam> beams);
  void attend(Beam& beam, const float* query, float* attended) const;

  const DrafterWeights& weights_;
  int frames_ = 0;
  std::vector<float> features_;
  std::vector<float> keys_;
  std::vector<float> embeddings_, states_, input_gates_, state_gates_, queries_, joined_, mixed_,
      projected_, logits_;
};

}  // namespace harken
