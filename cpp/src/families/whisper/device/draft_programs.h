#pragma once

#include <mutex>
#include <vector>

#include "backend/runner.h"
#include "families/whisper/drafters/draft_network.h"

namespace harken::device {

// Runs a recurrent drafter on a device as two programs: one computes the window's audio features,
// and the other takes a step.
class DraftPrograms final : public DraftNetwork {
 public:
  // `mutex` guards the runner. `states` is the encoder's output, of this width.
  DraftPrograms(Runner& runner, std::mutex& mutex, DrafterShape shape,
                std::span<const float> states, int width);

  Beam begin(std::span<const float> hidden, int token_class, int encoder_frame) override;
  std::span<const float> advance(std::span<Beam> beams) override;

 private:
  // The first frame that the beam attends to, which may lie before the window's start.
  int origin(const Beam& beam) const;
  void gather_reach(std::span<const Beam> beams);

  Runner& runner_;
  std::mutex& mutex_;
  DrafterShape shape_;
  int frames_ = 0;
  std::vector<float> features_, keys_;
  std::vector<float> near_features_, near_keys_, mask_;
  std::vector<float> hidden_;
  float from_hidden_ = 0;
  std::vector<float> logits_;
};

}  // namespace harken::device
