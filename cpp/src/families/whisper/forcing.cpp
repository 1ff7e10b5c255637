#include "families/whisper/forcing.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/distribution.h"
#include "families/whisper/alignment.h"
#include "families/whisper/anchors.h"
#include "families/whisper/prompt.h"

namespace harken {

WhisperForcing::WhisperForcing(Engine& engine, std::shared_ptr<const EncodedAudio> encoded)
    : engine_(engine), encoded_(std::move(encoded)) {
  for (const char* mark :
       {",", ".", "?", "!", ";", ":", "...", "-", " -", " \"", ".\"", ",\"", "。", "、"}) {
    if (const std::optional<int> token = whisper_bundle(engine).tokenizer().find(mark)) {
      punctuation_.push_back(*token);
    }
  }
}

size_t WhisperForcing::room() const {
  constexpr int kLongestPrompt = 4;
  return whisper_bundle(engine_).architecture().text_positions - kLongestPrompt;
}

void WhisperForcing::start(const Language& language, Call& call) {
  const Prompt prompt =
      build_prompt(whisper_bundle(engine_),
                   {.language = language.token ? std::optional(language.token) : std::nullopt,
                    .timestamps = false});
  slot_ = engine_.backend().open_slot(encoded_);
  tokens_.clear();
  predictions_.clear();
  const std::span<const int> all = prompt.tokens;
  step(all.first(all.size() - 1), all.last(1), call);
}

// Only `tokens` get predictions.
void WhisperForcing::step(std::span<const int> silent, std::span<const int> tokens, Call& call) {
  const Stage stage(engine_.profiler(), "prefill");
  const Architecture& shape = whisper_bundle(engine_).architecture();
  const size_t heads = shape.alignment_heads.size();
  std::vector<StepRow> rows;
  for (const int token : silent)
    rows.push_back({.slot = slot_.get(), .token = token, .wants_logits = false});
  for (const int token : tokens) {
    Attention& attention =
        *predictions_.emplace_back(Prediction{std::make_shared<Attention>()}).attention;
    attention.scores.resize(heads * encoded_->frames());
    rows.push_back({.slot = slot_.get(), .token = token, .alignment = attention.scores.data()});
  }
  call.yield();
  engine_.step(rows, results_, call.yield);

  std::span<const float> logits = results_.logits;
  for (Prediction& prediction : std::span(predictions_).last(tokens.size())) {
    const Distribution next = distribution_of(logits.first(shape.vocabulary_size));
    logits = logits.subspan(shape.vocabulary_size);
    float marks = 0;
    for (const int token : punctuation_) marks += std::exp(next.logprob(token));
    prediction.attention->average(heads);
    prediction.normaliser = next.normaliser;
    prediction.unpunctuated = std::log(std::max(1 - marks, 1e-4F));
    prediction.ending =
        std::log(marks + std::exp(next.logprob(whisper_bundle(engine_).vocabulary().end)));
  }
  next_logits_.assign(logits.data() - shape.vocabulary_size, logits.data());
}

std::vector<float> WhisperForcing::append(std::span<const int> tokens, Call& call) {
  const size_t size = whisper_bundle(engine_).architecture().vocabulary_size;
  std::vector<float> logprobs{next_logits_[tokens.front()]};
  step({}, tokens, call);
  for (size_t i = 1; i < tokens.size(); ++i)
    logprobs.push_back(results_.logits[(i - 1) * size + tokens[i]]);
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Prediction& prediction = predictions_[tokens_.size()];
    logprobs[i] = std::min(logprobs[i] - prediction.normaliser - prediction.unpunctuated, 0.0F);
    tokens_.push_back(tokens[i]);
  }
  return logprobs;
}

Forcing::Timing WhisperForcing::time(std::span<const size_t> places, const AudioSpan& audio) const {
  const Stage stage(engine_.profiler(), "align");
  const WhisperBundle& bundle = whisper_bundle(engine_);
  Hypothesis hypothesis{.ending = Ending::finished};
  std::vector<int> tokens;
  for (const size_t place : places) {
    hypothesis.tokens.push_back(
        {tokens.emplace_back(tokens_[place]), 0, predictions_[place].attention});
  }
  hypothesis.tokens.push_back(
      {bundle.vocabulary().end, 0, predictions_[places.back() + 1].attention});
  std::vector<Gap> gaps;
  if (const auto anchors = anchor_tokens(bundle, hypothesis, audio)) {
    std::vector<TimeSpan> heard(places.size());
    std::ranges::transform(*anchors, heard.begin(), [](double at) { return TimeSpan{at, at}; });
    gaps = find_gaps(bundle.tokenizer(), tokens, heard, audio);
  }
  return {align_tokens(bundle, hypothesis, audio, gaps), !gaps.empty()};
}

}  // namespace harken
