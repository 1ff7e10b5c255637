#include "decode/drafters/draft_model.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "error.h"

namespace harken {

void check_draft_model(const Model& target, const Model& assistant) {
  const int size = target.vocabulary().end;
  bool same = assistant.vocabulary().end == size;
  for (int token = 0; same && token < size; ++token) {
    same = target.tokenizer().bytes(token) == assistant.tokenizer().bytes(token);
  }
  if (same) return;
  throw Error(ErrorKind::option,
              assistant.manifest().name + " cannot draft for " + target.manifest().name +
                  ", because their vocabularies differ; pair English-only models with each other, "
                  "and multilingual ones with each other");
}

bool shares_encoder(Model& target, Model& assistant) {
  const auto form = [](const Architecture& shape) {
    const EncoderBlocks blocks = shape.encoder_blocks.value_or(EncoderBlocks{});
    return std::tuple(shape.width, blocks.frames, blocks.causal);
  };
  return form(target.architecture()) == form(assistant.architecture()) &&
         target.fingerprint().encoder == assistant.fingerprint().encoder;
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

ModelDrafter::ModelDrafter(Model& target, Model& assistant, std::span<const float> samples,
                           std::shared_ptr<const EncodedAudio> audio, bool timestamps)
    : target_(target),
      assistant_(assistant),
      samples_(samples),
      audio_(std::move(audio)),
      rules_(assistant.vocabulary(), assistant.vocabulary().suppressed, timestamps) {}

// False if the assistant has no word for one of the tokens.
bool ModelDrafter::follow(const DraftContext& context) {
  sequence_.clear();
  written_.clear();
  const auto append = [this](int token) {
    const std::optional<int> own =
        translate_token(token, target_.vocabulary(), assistant_.vocabulary());
    if (own) sequence_.push_back(*own);
    return own.has_value();
  };
  if (!std::ranges::all_of(context.prompt.tokens, append)) return false;
  for (const DecodedToken& token : context.written) {
    if (!append(token.id)) return false;
    written_.push_back({.id = sequence_.back()});
  }
  return true;
}

void ModelDrafter::listen(Call& call) {
  const bool silence_cache = audio_->frames() < kWindowFrames;
  EncodeOptions options;
  if (shares_encoder(target_, assistant_) &&
      assistant_.live_frames(samples_.size(), silence_cache) == audio_->frames()) {
    options.known_states = audio_->states();
  }
  target_.profiler().count("shared_encodings", options.known_states.empty() ? 0 : 1);
  slot_ = assistant_.backend().open_slot(assistant_.encode(samples_, silence_cache, call, options));
}

// Takes back what the target refused, and reads the rest in one step.
Distribution ModelDrafter::predict(Call& call) {
  const std::span<const int> known = std::span(sequence_).first(sequence_.size() - 1);
  const auto shared = std::ranges::mismatch(fed_, known).in1 - fed_.begin();
  slot_->keep(static_cast<int>(shared), {});
  rows_.clear();
  for (const int token : std::span(sequence_).subspan(shared)) {
    rows_.push_back({.slot = slot_.get(), .token = token, .wants_logits = false});
  }
  rows_.back().wants_logits = true;
  assistant_.step(rows_, results_, call);
  fed_ = sequence_;
  return rules_.apply(written_, std::span(results_.logits).first(assistant_.vocabulary().size));
}

void ModelDrafter::propose(const DraftContext& context, Draft& draft, Call& call) {
  if (!follow(context)) return;
  if (!slot_) listen(call);
  int parent = Draft::kRoot;
  while (draft.can_extend(parent) &&
         std::ssize(sequence_) <= assistant_.architecture().text_positions) {
    const Distribution next = predict(call);
    const std::optional<int> token =
        translate_token(next.best, assistant_.vocabulary(), target_.vocabulary());
    // The end needs no row, since nothing follows it.
    if (!token || *token == target_.vocabulary().end) return;
    const std::optional<int> node = draft.add(parent, *token, std::exp(next.logprob(next.best)));
    if (!node) return;
    parent = *node;
    sequence_.push_back(next.best);
    written_.push_back({.id = next.best});
  }
}

}  // namespace harken
