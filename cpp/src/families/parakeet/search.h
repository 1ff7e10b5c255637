#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/distribution.h"
#include "engine/engine.h"
#include "families/parakeet/shape.h"

namespace harken {

struct EmittedToken {
  int id = 0;
  float logprob = 0;
  int frame = 0;     // of the encoder
  int duration = 0;  // in frames; 0 if the next token is in the same one
};

struct TransducerSettings {
  std::vector<int> suppressed;
  std::vector<EmittedToken> known;  // from an earlier search of the same first frames
};

// Greedy token-and-duration decoding. Each step scores one frame, and chooses a token or the blank
// together with the number of frames to move on.
class TransducerSearch : public Task {
 public:
  TransducerSearch(Engine& engine, const TransducerShape& shape,
                   std::shared_ptr<const EncodedAudio> audio, TransducerSettings settings);

  Engine& engine() const override { return engine_; }
  const EncodedAudio& audio() const override { return *audio_; }
  bool started() const override { return slot_->length() > 0; }
  bool done() const override { return place_.frame >= audio_->frames(); }
  void add_rows(std::vector<StepRow>& rows) override;
  void advance(StepOutput output) override;

  // Without blanks.
  const std::vector<EmittedToken>& tokens() const { return tokens_; }

 protected:
  // How far the search has got.
  struct Place {
    int frame = 0;
    int symbols = 0;  // emitted in that frame
    size_t tokens = 0;
  };

  virtual void choose(const Distribution& next, int duration) {
    emit(next.best, next.logprob(next.best), duration);
  }
  void emit(int token, float logprob, int duration);
  Place place() const { return place_; }
  void return_to(Place place);

  const TransducerShape& shape_;

 private:
  Engine& engine_;
  std::shared_ptr<const EncodedAudio> audio_;
  std::vector<int> suppressed_;
  std::unique_ptr<Slot> slot_;  // the blank, and the tokens that steps have read
  Place place_;
  std::vector<EmittedToken> tokens_;
};

}  // namespace harken
