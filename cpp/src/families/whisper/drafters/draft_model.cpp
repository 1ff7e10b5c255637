#include "families/whisper/drafters/draft_model.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/error.h"
#include "families/whisper/decode/processors/token_rules.h"
#include "families/whisper/window_features.h"

namespace harken {

void check_draft_model(const WhisperBundle& target, const WhisperBundle& draft_model) {
  const int size = target.vocabulary().end;
  bool same = draft_model.vocabulary().end == size;
  for (int token = 0; same && token < size; ++token) {
    same = target.tokenizer().bytes(token) == draft_model.tokenizer().bytes(token);
  }
  if (same) return;
  throw Error(ErrorKind::option,
              draft_model.manifest().name + " cannot draft for " + target.manifest().name +
                  ", because their vocabularies differ; pair English-only models with each other, "
                  "and multilingual ones with each other");
}

bool shares_encoder(const WhisperBundle& target, const WhisperBundle& draft_model) {
  const auto form = [](const Architecture& shape) {
    const EncoderBlocks blocks = shape.encoder_blocks.value_or(EncoderBlocks{});
    return std::tuple(shape.width, blocks.frames, blocks.causal);
  };
  return form(target.architecture()) == form(draft_model.architecture()) &&
         target.fingerprint().encoder == draft_model.fingerprint().encoder;
}

std::optional<int> translate_token(int token, const Vocabulary& from, const Vocabulary& to) {
  if (token <= from.end) return token;
  if (from.is_timestamp(token)) return token - from.first_timestamp + to.first_timestamp;
  for (const auto special : {&Vocabulary::start, &Vocabulary::translate, &Vocabulary::transcribe,
                             &Vocabulary::previous, &Vocabulary::no_timestamps}) {
    if (token == from.*special) return to.*special;
  }
  const auto language = std::ranges::find(from.languages, token, &Language::token);
  if (language == from.languages.end()) return std::nullopt;
  const auto same = std::ranges::find(to.languages, language->code, &Language::code);
  return same == to.languages.end() ? std::nullopt : std::optional(same->token);
}

ModelDrafter::ModelDrafter(Engine& target, Engine& draft_model, std::span<const float> samples,
                           std::shared_ptr<const EncodedAudio> audio, bool timestamps)
    : target_(target),
      draft_model_(draft_model),
      samples_(samples),
      audio_(std::move(audio)),
      timestamps_(timestamps) {}

// Converts the prompt and the written tokens to the draft model's ids. Returns false if it has no
// id for one of them.
bool ModelDrafter::sync_tokens(const DraftContext& context) {
  sequence_.clear();
  const Vocabulary& vocabulary = whisper_bundle(draft_model_).vocabulary();
  processors_ = token_rules(vocabulary, vocabulary.suppressed, timestamps_);
  const auto append = [this](int token) {
    const std::optional<int> own = translate_token(token, whisper_bundle(target_).vocabulary(),
                                                   whisper_bundle(draft_model_).vocabulary());
    if (own) sequence_.push_back(*own);
    return own.has_value();
  };
  if (!std::ranges::all_of(context.prompt.tokens, append)) return false;
  for (const DecodedToken& token : context.written) {
    if (!append(token.id)) return false;
    processors_.accept(sequence_.back());
  }
  return true;
}

void ModelDrafter::encode(const YieldPoint& yield) {
  WindowShape shape{audio_->frames(), audio_->sample()};
  const bool is_whole = shape.frames == kWindowFrames;
  const bool takes_shape =
      is_whole || (whisper_bundle(draft_model_).padding() == whisper_bundle(target_).padding() &&
                   std::ranges::binary_search(draft_model_.backend().capabilities().encoder_lengths,
                                              shape.rows()));
  EncodeOptions options;
  if (takes_shape && shares_encoder(whisper_bundle(target_), whisper_bundle(draft_model_))) {
    options.known_states = audio_->states();
  } else {
    shape = window_shape(draft_model_, samples_.size(), !is_whole);
  }
  target_.profiler().count("shared_encodings", options.known_states.empty() ? 0 : 1);
  slot_ = draft_model_.backend().open_slot(draft_model_.encode(
      window_features(draft_model_, samples_, std::move(shape)), options, yield));
}

// Drops the tokens that the target rejected from the cache, and feeds the new ones in one step.
Distribution ModelDrafter::predict(const YieldPoint& yield) {
  const std::span<const int> known = std::span(sequence_).first(sequence_.size() - 1);
  const auto shared = std::ranges::mismatch(fed_, known).in1 - fed_.begin();
  slot_->keep(static_cast<int>(shared), {});
  rows_.clear();
  for (const int token : std::span(sequence_).subspan(shared)) {
    rows_.push_back({.slot = slot_.get(), .token = token, .wants_logits = false});
  }
  rows_.back().wants_logits = true;
  draft_model_.step(rows_, results_, yield);
  fed_ = sequence_;
  return processors_.apply(
      {}, std::span(results_.logits).first(whisper_bundle(draft_model_).vocabulary().size));
}

void ModelDrafter::propose(const DraftContext& context, Draft& draft, const YieldPoint& yield) {
  if (!sync_tokens(context)) return;
  if (!slot_) encode(yield);
  int parent = Draft::kRoot;
  while (draft.can_extend(parent) &&
         std::ssize(sequence_) <= whisper_bundle(draft_model_).architecture().text_positions) {
    const Distribution next = predict(yield);
    const std::optional<int> token = translate_token(
        next.best, whisper_bundle(draft_model_).vocabulary(), whisper_bundle(target_).vocabulary());
    // The end token needs no row, since nothing follows it.
    if (!token || *token == whisper_bundle(target_).vocabulary().end) return;
    const std::optional<int> node = draft.add(parent, *token, std::exp(next.logprob(next.best)));
    if (!node) return;
    parent = *node;
    sequence_.push_back(next.best);
    processors_.accept(next.best);
  }
}

}  // namespace harken
