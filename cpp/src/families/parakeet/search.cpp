#include "families/parakeet/search.h"

#include <algorithm>
#include <utility>

namespace harken {

TransducerSearch::TransducerSearch(Engine& engine, const TransducerShape& shape,
                                   std::shared_ptr<const EncodedAudio> audio,
                                   TransducerSettings settings)
    : shape_(shape),
      engine_(engine),
      audio_(std::move(audio)),
      suppressed_(std::move(settings.suppressed)),
      slot_(engine.backend().open_slot(audio_)),
      tokens_(std::move(settings.known)) {
  if (tokens_.empty()) return;
  const int frame = tokens_.back().frame + tokens_.back().duration;
  place_ = {.frame = std::min(frame, audio_->frames() - 1), .tokens = tokens_.size()};
}

void TransducerSearch::add_rows(std::vector<StepRow>& rows) {
  const auto add = [&](int token) {
    rows.push_back({.slot = slot_.get(), .token = token, .wants_logits = false});
  };
  if (!started()) {
    add(shape_.blank);  // the predictor reads it as the start of the text
    for (const EmittedToken& token : tokens_) add(token.id);
  } else {
    add(std::cmp_greater(slot_->length(), tokens_.size()) ? StepRow::kNoToken : tokens_.back().id);
  }
  rows.back().wants_logits = true;
  rows.back().frame = place_.frame;
}

void TransducerSearch::advance(StepOutput output) {
  engine_.profiler().count("steps");
  const std::span<float> logits(output.logits, shape_.vocabulary_size);
  for (const int token : suppressed_) logits[token] = kForbidden;
  const std::span<const float> durations(logits.data() + logits.size(), shape_.durations.size());
  choose(distribution_of(logits),
         shape_.durations[std::ranges::max_element(durations) - durations.begin()]);
}

void TransducerSearch::emit(int token, float logprob, int duration) {
  // A blank must move on, and so must a frame that keeps giving tokens.
  if (token == shape_.blank || ++place_.symbols >= shape_.max_symbols) {
    duration = std::max(duration, 1);
  }
  if (token != shape_.blank) {
    engine_.profiler().count("tokens");
    tokens_.push_back({token, logprob, place_.frame, duration});
    ++place_.tokens;
  }
  place_.frame += duration;
  if (duration > 0) place_.symbols = 0;
}

void TransducerSearch::return_to(Place place) {
  place_ = place;
  tokens_.resize(place.tokens);
  slot_->keep(static_cast<int>(1 + place.tokens), {});
}

}  // namespace harken
