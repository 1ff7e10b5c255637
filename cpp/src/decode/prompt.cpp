#include "decode/prompt.h"

#include <algorithm>
#include <cmath>

#include "decode/rules.h"

namespace harken {

Prompt build_prompt(const Model& model, const PromptParts& parts) {
  const Vocabulary& vocabulary = model.vocabulary();
  const size_t room = model.architecture().text_positions / 2 - 1;
  const size_t hotwords =
      std::min(parts.hotwords.size(), room - std::min(parts.context.size(), room / 2));
  const size_t context = std::min(parts.context.size(), room - hotwords);

  Prompt prompt;
  std::vector<int>& tokens = prompt.tokens;
  if (hotwords + context > 0) tokens.push_back(vocabulary.previous);
  std::ranges::copy(parts.hotwords.first(hotwords), std::back_inserter(tokens));
  std::ranges::copy(parts.context.last(context), std::back_inserter(tokens));
  prompt.start_index = static_cast<int>(tokens.size());
  tokens.push_back(vocabulary.start);
  if (parts.language) {
    tokens.push_back(*parts.language);
    tokens.push_back(parts.translate ? vocabulary.translate : vocabulary.transcribe);
  }
  if (!parts.timestamps) tokens.push_back(vocabulary.no_timestamps);
  return prompt;
}

std::vector<float> language_probabilities(Model& model, std::shared_ptr<const EncodedAudio> audio,
                                          std::span<const Language> candidates, Call& call) {
  const Stage stage(model.profiler(), "language");
  const std::unique_ptr<Slot> slot = model.backend().open_slot(std::move(audio));
  const StepRow row{.slot = slot.get(), .token = model.vocabulary().start};
  StepResults results;
  model.step({&row, 1}, results, call);
  std::vector<float> scores;
  for (const Language& language : candidates) scores.push_back(results.logits[language.token]);
  const float normaliser = distribution_of(scores).normaliser;
  for (float& score : scores) score = std::exp(score - normaliser);
  return scores;
}

}  // namespace harken
