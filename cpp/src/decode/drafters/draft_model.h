#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "decode/draft.h"
#include "decode/rules.h"

namespace harken {

// Throws, naming both, unless one model can draft for the other.
void check_draft_model(const Model& target, const Model& assistant);
// Whether the assistant can start from the target's encoder states, as a distilled decoder can.
bool shares_encoder(Model& target, Model& assistant);

// The token of `to` that means what `token` does in `from`. large-v3 added a language, which moved
// every later id.
std::optional<int> translate_token(int token, const Vocabulary& from, const Vocabulary& to);

// A smaller Whisper decodes the same window greedily, a few tokens ahead.
class ModelDrafter final : public Drafter {
 public:
  // `samples` must outlive it. `audio` is the target's encoding of them.
  ModelDrafter(Model& target, Model& assistant, std::span<const float> samples,
               std::shared_ptr<const EncodedAudio> audio, bool timestamps);

  void propose(const DraftContext& context, Draft& draft, Call& call) override;

 private:
  bool follow(const DraftContext& context);
  void listen(Call& call);
  Distribution predict(Call& call);

  Model& target_;
  Model& assistant_;
  std::span<const float> samples_;
  std::shared_ptr<const EncodedAudio> audio_;
  LogitRules rules_;
  std::unique_ptr<Slot> slot_;
  // In the assistant's ids:
  std::vector<int> fed_;
  std::vector<int> sequence_;
  std::vector<DecodedToken> written_;
  std::vector<StepRow> rows_;
  StepResults results_;
};

}  // namespace harken
