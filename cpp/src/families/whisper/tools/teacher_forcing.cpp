#include "families/whisper/tools/teacher_forcing.h"

#include <algorithm>

#include "base/error.h"
#include "families/whisper/decode/processors/token_rules.h"
#include "families/whisper/prompt.h"

namespace harken {

Predictions teacher_force(Engine& engine, const std::shared_ptr<const EncodedAudio>& audio,
                          std::span<const int> prompt, std::span<const int> tokens, Call& call) {
  const Architecture& shape = whisper_bundle(engine).architecture();
  if (tokens.empty() || std::ssize(prompt) + std::ssize(tokens) - 1 > shape.text_positions) {
    throw Error(ErrorKind::option, "the text is empty, or too long for the decoder");
  }
  const size_t heads = shape.alignment_heads.size();
  const std::unique_ptr<Slot> slot = engine.backend().open_slot(audio);
  std::vector<StepRow> rows;
  for (const int token : prompt.first(prompt.size() - 1)) {
    rows.push_back({.slot = slot.get(), .token = token, .wants_logits = false});
  }
  std::vector<Attention> attention(tokens.size());
  for (size_t i = 0; i < tokens.size(); ++i) {
    attention[i].scores.resize(heads * audio->frames());
    rows.push_back({.slot = slot.get(),
                    .token = i == 0 ? prompt.back() : tokens[i - 1],
                    .alignment = attention[i].scores.data()});
  }
  StepResults results;
  engine.step(rows, results, call.yield);
  Predictions predictions{std::move(results.logits), std::move(results.hidden)};
  for (Attention& each : attention) {
    each.average(heads);
    predictions.frames.push_back(each.peak_frame());
  }
  return predictions;
}

Prompt plain_prompt(const WhisperBundle& bundle, const std::string& language) {
  const std::vector<Language>& languages = bundle.vocabulary().languages;
  const auto found = std::ranges::find(languages, language, &Language::code);
  return build_prompt(
      bundle, {.language = found == languages.end() ? std::nullopt : std::optional(found->token)});
}

Hypothesis decode_plainly(Engine& engine, std::shared_ptr<const EncodedAudio> audio,
                          const Prompt& prompt, Call& call) {
  const Vocabulary& vocabulary = whisper_bundle(engine).vocabulary();
  const std::unique_ptr<Search> search =
      start_search(engine, std::move(audio),
                   {.prompt = prompt,
                    .processors = token_rules(vocabulary, vocabulary.suppressed, true),
                    .max_tokens = 64});
  call.decode(*search);
  return search->best();
}

}  // namespace harken
