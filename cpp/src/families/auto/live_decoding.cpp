#include "families/auto/live_decoding.h"

#include <algorithm>
#include <utility>

#include "audio/speech_map.h"

namespace harken {

void AutoLiveDecoding::encode(const AudioSpan& audio, bool is_last, Call& /*call*/) {
  audio_ = audio;
  is_last_ = is_last;
  heard_.clear();
  first_.has_encoded = second_.has_encoded = false;
}

void AutoLiveDecoding::forget() {
  first_.decoding->forget();
  if (second_.decoding) second_.decoding->forget();
  other_language_ = nullptr;
}

bool AutoLiveDecoding::has_second(Call& call) {
  second_.recognizer = recognizer_.second(call);
  if (second_.recognizer && !second_.decoding) second_.decoding = second_.recognizer->open_live();
  return second_.recognizer != nullptr;
}

LiveDecoding& AutoLiveDecoding::encoded(Member& member, Call& call) const {
  if (!member.has_encoded) member.decoding->encode(audio_, is_last_, call);
  member.has_encoded = true;
  return *member.decoding;
}

const std::vector<float>& AutoLiveDecoding::heard_languages(Call& call) {
  if (heard_.empty()) {
    heard_ =
        recognizer_.own_order(*second_.recognizer, encoded(second_, call).score_languages(call));
  }
  return heard_;
}

// In clear English, a doubt seldom outlasts a few passes, and is not worth the second model.
bool AutoLiveDecoding::may_pass(const Doubt& doubt) {
  const double now = audio_.time().end;
  unsure_since_ = doubt.is_unsure ? std::optional(unsure_since_.value_or(now)) : std::nullopt;
  return unsure_since_ && !is_last_ && now - *unsure_since_ < kLongWord;
}

std::vector<float> AutoLiveDecoding::score_languages(Call& call) {
  std::vector<float> written =
      recognizer_.own_order(recognizer_.first(), encoded(first_, call).score_languages(call));
  const Doubt doubt = first_.decoding->doubt();
  // A first word seldom shows its language, and the next pass will have more.
  const bool is_enough =
      is_last_ ? AutoRecognizer::shows_language(written, doubt) : !doubt.is_unsure;
  if (may_pass(doubt)) return std::vector<float>(written.size());
  if (is_enough || !has_second(call)) return written;
  return recognizer_.weigh(written, doubt, heard_languages(call), nullptr);
}

// Null if the first model's text is to stand.
const Language* AutoLiveDecoding::language_for_second(const LiveRequest& request,
                                                      const Verdict& first, Call& call) {
  const Doubt& doubt = first.doubt;
  if (may_pass(doubt)) {
    is_disputed_ = true;
    return nullptr;
  }
  const Language& written = AutoRecognizer::language_in(recognizer_, first.scores.language);
  // Only the last pass is worth a second model for the form of a number.
  const bool needs_second =
      doubt.is_nonsense || (doubt.is_unfit && !doubt.warning.empty()) || (doubt && is_last_);
  const bool asks = doubt.is_unsure && recognizer_.settings().languages.size() > 1 &&
                    (needs_second || is_disputed_ || request.prefix.empty() ||
                     audio_.time().end >= next_question_);
  is_disputed_ = false;
  if (!(needs_second || asks) || !has_second(call)) return nullptr;
  if (!asks) return &written;

  // A question takes several of the first model's passes, so speech that is merely hard gets few.
  constexpr double kBetweenQuestions = 2 * kPhrase;
  next_question_ = audio_.time().end + kBetweenQuestions;
  const Language& heard = recognizer_.likeliest(
      recognizer_.weigh(recognizer_.own_order(recognizer_.first(), first.language_probabilities),
                        doubt, heard_languages(call), &request.language));
  constexpr float kAgreed = 0.5F;  // the second model's own probability of that language
  is_disputed_ = heard_languages(call)[&heard - recognizer_.settings().languages.data()] < kAgreed;
  if (&heard != &written) return other_language_ = &heard;
  // As in a file, it is better than the first model only in English.
  return first.fault != Fault::none || doubt.is_unfit || (needs_second && heard.code == "en")
             ? &heard
             : nullptr;
}

std::pair<Verdict, DecodedText> AutoLiveDecoding::decode(const LiveRequest& request, Call& call) {
  if (request.prefix.empty() || is_disputed_) other_language_ = nullptr;
  const Language* language = other_language_;
  if (!language && !recognizer_.suits_first(request.language) && has_second(call)) {
    language = &request.language;
    is_disputed_ = false;
  }
  std::pair<Verdict, DecodedText> result;
  if (!language) {
    result = decode_with(first_, request, request.language, call);
    language = language_for_second(request, result.first, call);
    recognizer_.note_missing(result.first);
  }
  if (language) result = decode_with(second_, request, *language, call);
  result.first.language_probabilities =
      recognizer_.own_order(*active_->recognizer, result.first.language_probabilities);
  // Improbable text of the second model may well be in a wrong language.
  is_disputed_ |= language && result.first.fault == Fault::improbable &&
                  recognizer_.suits_first(*language) && recognizer_.settings().languages.size() > 1;
  result.first.is_provisional = is_disputed_;
  if (is_last_) {
    other_language_ = nullptr;
    unsure_since_.reset();
  }
  return result;
}

// The other model may have written some of the prefix, and the text must start with those very
// tokens.
std::pair<Verdict, DecodedText> AutoLiveDecoding::decode_with(Member& member,
                                                              const LiveRequest& request,
                                                              const Language& language,
                                                              Call& call) {
  const Recognizer& own = *member.recognizer;
  std::vector<TimedToken> prefix;
  std::vector<size_t> starts;  // of each of the request's tokens in that, and then its end
  for (const TimedToken& token : request.prefix) {
    starts.push_back(prefix.size());
    std::ranges::copy(recognizer_.tokens_for(own, {&token, 1}), std::back_inserter(prefix));
  }
  starts.push_back(prefix.size());
  const std::vector<TimedToken> draft = recognizer_.tokens_for(own, request.draft);
  // Text in another language would lead Whisper to translate, and the first model takes none.
  std::vector<int> context;
  if (&member == &second_ && &language == &request.language) {
    for (const int id : request.context) {
      if (id >= Tokenizer::kSecond) context.push_back(id - Tokenizer::kSecond);
    }
  }
  active_ = &member;
  auto result = encoded(member, call)
                    .decode({.audio = request.audio,
                             .new_audio = request.new_audio,
                             .language = AutoRecognizer::language_in(own, language.code),
                             .context = context,
                             .prefix = prefix,
                             .draft = draft,
                             .is_last = request.is_last,
                             .expected = request.expected},
                            call);
  DecodedText& text = result.second;
  if (&member == &second_) AutoRecognizer::raise_ids(text);
  for (Gap& gap : text.gaps) {
    const auto within = std::ranges::upper_bound(starts, gap.next_token) - starts.begin() - 1;
    gap.next_token =
        static_cast<int>(within + std::max<ptrdiff_t>(0, gap.next_token - std::ssize(prefix)));
  }
  if (text.segments.empty()) return result;
  std::vector<TimedToken>& tokens = text.segments.front().tokens;
  std::vector<TimedToken> restored(request.prefix.begin(), request.prefix.end());
  for (size_t i = 0; i < restored.size(); ++i) {
    if (starts[i] == starts[i + 1]) continue;
    restored[i].time = {tokens.at(starts[i]).time.start, tokens.at(starts[i + 1] - 1).time.end};
  }
  restored.insert(restored.end(), tokens.begin() + std::ssize(prefix), tokens.end());
  tokens = std::move(restored);
  return result;
}

}  // namespace harken
