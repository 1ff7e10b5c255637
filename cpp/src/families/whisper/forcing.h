#pragma once

#include <memory>
#include <vector>

#include "families/whisper/decode/hypothesis.h"
#include "recognition/forcing.h"

namespace harken {

class WhisperForcing final : public Forcing {
 public:
  WhisperForcing(Engine& engine, std::shared_ptr<const EncodedAudio> encoded);

  size_t room() const override;
  void start(const Language& language, Call& call) override;
  std::vector<float> append(std::span<const int> tokens, Call& call) override;
  float ending(size_t count) const override { return predictions_[count].ending; }
  Timing time(std::span<const size_t> places, const AudioSpan& audio) const override;

 private:
  // What the model expects after some of the tokens.
  struct Prediction {
    std::shared_ptr<Attention> attention;
    float normaliser = 0;
    float unpunctuated = 0;  // the log-probability of anything but punctuation
    float ending = 0;
  };

  void step(std::span<const int> silent, std::span<const int> tokens, Call& call);

  Engine& engine_;
  std::shared_ptr<const EncodedAudio> encoded_;
  std::vector<int> punctuation_;
  std::unique_ptr<Slot> slot_;
  StepResults results_;             // of the last step
  std::vector<float> next_logits_;  // after all the tokens
  std::vector<int> tokens_;
  std::vector<Prediction> predictions_;  // one more than the tokens
};

}  // namespace harken
