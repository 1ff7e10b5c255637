#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "families/whisper/decode/draft.h"
#include "families/whisper/decode/processors/logit_processor.h"

namespace harken {

// Throws an error that names both models, unless `draft_model` can draft for `target`.
void check_draft_model(const WhisperBundle& target, const WhisperBundle& draft_model);
// Whether the draft model can start from the target's encoder states, as a distilled decoder can.
bool shares_encoder(const WhisperBundle& target, const WhisperBundle& draft_model);

// The token of `to` that means what `token` does in `from`. large-v3 added a language, which moved
// every later id.
std::optional<int> translate_token(int token, const Vocabulary& from, const Vocabulary& to);

// A smaller Whisper decodes the same window greedily, a few tokens ahead.
class ModelDrafter final : public Drafter {
 public:
  // `samples` must outlive it. `audio` is the target's encoding of them.
  ModelDrafter(Engine& target, Engine& draft_model, std::span<const float> samples,
               std::shared_ptr<const EncodedAudio> audio, bool timestamps);

  void propose(const DraftContext& context, Draft& draft, const YieldPoint& yield) override;

 private:
  bool sync_tokens(const DraftContext& context);
  void encode(const YieldPoint& yield);
  Distribution predict(const YieldPoint& yield);

  Engine& target_;
  Engine& draft_model_;
  std::span<const float> samples_;
  std::shared_ptr<const EncodedAudio> audio_;
  bool timestamps_;
  std::unique_ptr<Slot> slot_;
  // In the draft model's ids:
  std::vector<int> fed_;
  std::vector<int> sequence_;
  LogitProcessors processors_;
  std::vector<StepRow> rows_;
  StepResults results_;
};

}  // namespace harken
