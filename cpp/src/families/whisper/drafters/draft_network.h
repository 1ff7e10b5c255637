#pragma once

#include <array>
#include <span>
#include <string>

namespace harken {

// What a back end needs to know of a recurrent drafter. docs/drafters.md describes the network.
struct DrafterShape {
  static constexpr int kSize = 256;  // of its state, embeddings and audio features
  static constexpr int kHeads = 2;
  static constexpr int kKeySize = 64;
  // The drafter attends to kAttentionFrames of its frames (40 ms each), starting kAttentionLookback
  // frames before the last token's.
  static constexpr int kAttentionFrames = 64;
  static constexpr int kAttentionLookback = 8;

  std::string checksum;  // of its file, as a decimal number
  int classes = 0;
  bool listens = false;  // whether it attends to the encoder's output
};

// Runs a recurrent drafter's network over one window.
class DraftNetwork {
 public:
  static constexpr int kMaxBeams = 3;

  struct Beam {
    std::array<float, DrafterShape::kSize> state{};
    int token_class = 0;  // of the last token written
    int frame = 0;        // where that token was spoken, in the drafter's frames
  };

  virtual ~DraftNetwork() = default;
  // Starts a beam from the decoder's hidden state, which is empty before the decoder's first step.
  // The next `advance` must be given this beam alone.
  virtual Beam begin(std::span<const float> hidden, int token_class, int encoder_frame) = 0;
  // Moves each beam past its token, and returns the logits of the next: beams x classes.
  virtual std::span<const float> advance(std::span<Beam> beams) = 0;
};

}  // namespace harken
