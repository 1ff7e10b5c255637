#include "families/auto/decoding.h"

#include <algorithm>
#include <utility>

#include "audio/speech_map.h"

namespace harken {

Decoding& AutoDecoding::first() {
  if (!first_) first_ = recognizer_.first().encode(audio_, is_gap_, call_);
  return *first_;
}

Decoding* AutoDecoding::second() {
  const Recognizer* member = recognizer_.second(call_);
  if (member && !second_) second_ = member->encode(audio_, is_gap_, call_);
  return second_.get();
}

const std::vector<float>& AutoDecoding::heard_languages() {
  if (heard_.empty()) {
    heard_ = recognizer_.own_order(*recognizer_.second(call_), second_->score_languages(call_));
  }
  return heard_;
}

std::vector<float> AutoDecoding::score_languages(Call& call) {
  std::vector<float> written =
      recognizer_.own_order(recognizer_.first(), first().score_languages(call));
  const Doubt doubt = first().doubt();
  if (AutoRecognizer::shows_language(written, doubt) || !second()) return written;
  return recognizer_.weigh(written, doubt, heard_languages(), nullptr);
}

void AutoDecoding::start(const DecodingRequest& request) {
  request_ = request;
  // What the second model left out or split is no easier for the first.
  const bool is_passed_on = !request.model.empty() && request.model != recognizer_.first().name();
  if ((is_passed_on || !recognizer_.suits_first(*request.language)) && second())
    return start_second();
  DecodingRequest own = request;
  own.language = &AutoRecognizer::language_in(recognizer_.first(), request.language->code);
  first().start(own);
  active_ = first_.get();
}

void AutoDecoding::start_second() {
  DecodingRequest own = request_;
  own.language = &AutoRecognizer::language_in(*recognizer_.second(call_), request_.language->code);
  own.keeps_language = first_verdict_.has_value();
  own.draft = draft_;
  second_->start(own);
  active_ = second_.get();
}

// Starts the second model, if the first one's text calls for it.
bool AutoDecoding::passes_on(Verdict verdict) {
  const bool is_sustained = audio_.map().level() == Speech::sustained;
  // Only the second model can be told which language's spelling a lone word needs, as in "sí".
  verdict.doubt.is_unfit |=
      !is_sustained && verdict.fault == Fault::none && verdict.scores.language != "en";
  // A brief gap is mostly a hesitation, which would cost a second model for nothing.
  if (!verdict.doubt || (is_gap_ && !is_sustained) || !second()) return false;
  first_verdict_ = verdict;
  first_text_ = first_->read();
  if (verdict.doubt.is_unsure && is_sustained && recognizer_.settings().languages.size() > 1) {
    const std::vector<float> written =
        recognizer_.own_order(recognizer_.first(), verdict.language_probabilities);
    request_.language = &recognizer_.likeliest(
        recognizer_.weigh(written, verdict.doubt, heard_languages(), request_.language));
  } else if (!verdict.doubt.is_unsure) {
    request_.language = &AutoRecognizer::language_in(recognizer_, verdict.scores.language);
  }
  if (first_text_ && request_.language->code == verdict.scores.language) {
    const std::string text = recognizer_.tokenizer().decode(token_ids(first_text_->segments));
    for (const int id : recognizer_.second(call_)->tokenizer().encode(text)) draft_.push_back({id});
  }
  start_second();
  return true;
}

// On tuning speech, Whisper mends English that Parakeet is unsure of. In Parakeet's other languages
// it makes more errors, so there the likelier text is kept.
bool AutoDecoding::is_first_better(const Verdict& second) const {
  if (!first_verdict_ || !first_text_ || first_text_->segments.empty()) return false;
  const Verdict& first = *first_verdict_;
  if (first.fault != Fault::none || first.scores.language != second.scores.language) return false;
  if (first.doubt.is_unfit && !first.doubt.warning.empty()) return false;
  if (second.fault != Fault::none) return true;
  return !first.doubt.is_unfit && first.scores.language != "en" &&
         first.scores.avg_logprob > second.scores.avg_logprob;
}

Verdict AutoDecoding::as_own(const Recognizer& member, Verdict verdict) {
  request_.language = &AutoRecognizer::language_in(recognizer_, verdict.scores.language);
  verdict.language_probabilities = recognizer_.own_order(member, verdict.language_probabilities);
  return verdict;
}

std::optional<Verdict> AutoDecoding::judge(Call& call) {
  std::optional<Verdict> verdict = active_->judge(call);
  if (!verdict) return std::nullopt;
  if (active_ == first_.get()) {
    if (passes_on(*verdict)) return std::nullopt;
    recognizer_.note_missing(*verdict);
    return as_own(recognizer_.first(), *verdict);
  }
  if (!first_verdict_ || !is_first_better(*verdict))
    return as_own(*recognizer_.second(call), *verdict);
  active_ = first_.get();
  first_verdict_->doubt = {};
  return as_own(recognizer_.first(), *first_verdict_);
}

std::optional<DecodedText> AutoDecoding::read() {
  if (active_ == first_.get()) return first_verdict_ ? std::move(first_text_) : first_->read();
  std::optional<DecodedText> text = second_->read();
  if (text) AutoRecognizer::raise_ids(*text);
  return text;
}

}  // namespace harken
