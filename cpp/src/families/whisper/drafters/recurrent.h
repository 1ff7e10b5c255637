#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "families/whisper/decode/draft.h"
#include "families/whisper/drafters/weights.h"

namespace harken {

// Unrolls the recurrent network with a beam search, whose beams share their prefixes as a tree.
class RecurrentDrafter final : public Drafter {
 public:
  // If the drafter attends to the audio, `audio` must have been encoded with `keep_states`.
  RecurrentDrafter(Engine& engine, const DrafterWeights& weights,
                   std::shared_ptr<const EncodedAudio> audio);

  void propose(const DraftContext& context, Draft& draft, const YieldPoint& yield) override;

 private:
  struct Candidate {
    float path_probability;
    float confidence;
    int beam;
    int token_class;
  };

  DraftNetwork::Beam root(DraftNetwork& network, const DraftContext& context) const;
  void list_candidates(std::span<const float> logits, const Draft& draft);
  std::optional<int> token_after(int parent, int token_class, const DraftContext& context) const;

  Engine& engine_;
  const DrafterWeights& weights_;
  std::shared_ptr<const EncodedAudio> audio_;
  std::unique_ptr<DraftNetwork> network_;  // made by the first draft, and timed with it
  std::vector<DraftNetwork::Beam> beams_, next_beams_;
  std::vector<int> nodes_, next_nodes_;  // each beam's node in the draft
  std::vector<Candidate> candidates_;
};

// Runs on the model's device if that has programs for the drafter, and otherwise on the CPU.
std::unique_ptr<DraftNetwork> open_draft_network(Engine& engine, const DrafterWeights& weights,
                                                 std::span<const float> states);

// The drafter's input class for the last token of `written`.
int drafter_class(const DrafterWeights& weights, const Vocabulary& vocabulary,
                  std::span<const DecodedToken> written);

}  // namespace harken
