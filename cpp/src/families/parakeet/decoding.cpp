#include "families/parakeet/decoding.h"

#include <array>
#include <utility>

#include "audio/speech_map.h"
#include "dictation/numbers.h"
#include "text/stutters.h"

namespace harken {
namespace {

// They are tried in turn. A gap is cut from mid-speech, so it starts with the second.
constexpr std::array<Padding, 3> kPaddings{{{}, {1, 1, 0}, {0.25, 0.25, 2e-3F}}};

}  // namespace

ParakeetDecoding::ParakeetDecoding(const ParakeetRecognizer& recognizer, const AudioSpan& audio,
                                   bool is_gap, Call& call)
    : recognizer_(recognizer), audio_(audio), padding_index_(is_gap ? 1 : 0) {
  encode(call);
}

Padding ParakeetDecoding::padding() const {
  return fitted(kPaddings[padding_index_], audio_.samples.size());
}

void ParakeetDecoding::encode(Call& call) {
  encoded_ = call.encode(recognizer_.engine(), recognizer_.features(audio_, padding()),
                         {.deferred = true});
  search_ = recognizer_.start(encoded_);
}

// Returns false if it has started another search instead.
bool ParakeetDecoding::take_text(Call& call) {
  text_ = recognizer_.text_of(*search_, audio_, padding());
  const bool is_skipped = text_.tokens.empty() && audio_.map().level() >= Speech::word;
  // Tokens that were forced say nothing of what the model heard.
  if (has_script_changed_) return true;
  doubt_ = is_skipped ? Doubt{.is_unsure = true} : recognizer_.text_language().doubt(text_.tokens);
  if (!is_skipped || padding_index_ + 1 == kPaddings.size() ||
      fitted(kPaddings[padding_index_ + 1], audio_.samples.size()).lead == 0) {
    return true;
  }
  ++padding_index_;
  encode(call);
  return false;
}

std::vector<float> ParakeetDecoding::score_languages(Call& call) {
  do {
    call.decode(*search_);
  } while (!take_text(call));
  return recognizer_.text_language().probabilities(text_.tokens);
}

void ParakeetDecoding::start(const DecodingRequest& request) {
  request_ = request;
  request_.context = {};
}

std::optional<Verdict> ParakeetDecoding::judge(Call& call) {
  if (!take_text(call)) return std::nullopt;
  const TextLanguage& languages = recognizer_.text_language();
  if (std::vector<int> wrong = languages.wrong_tokens(text_.tokens, *request_.language);
      !wrong.empty() && !std::exchange(has_script_changed_, true)) {
    doubt_.is_unfit = true;
    search_ = recognizer_.start(encoded_, {}, std::move(wrong));
    return std::nullopt;
  }
  if (const Language* written = languages.clear_language(text_.tokens)) request_.language = written;
  // It writes every false start, which Whisper leaves out, as human transcribers do. It also loses
  // count of a digit that is said several times.
  const std::string text = recognizer_.tokenizer().decode(token_ids(text_.tokens));
  doubt_.is_unfit |=
      request_.language->code == "en" && (has_stutter(text) || has_unchecked_digits(text));
  Verdict verdict = recognizer_.judge(text_, *request_.language, doubt_, audio_, request_.expected);
  // It is all in another script, and trying its parts would only give scraps.
  if (has_script_changed_ && text_.tokens.empty() && verdict.fault == Fault::none &&
      !doubt_.warning.empty() && recognizer_.options().logprob_threshold) {
    verdict.fault = Fault::nonsense;
  }
  return verdict;
}

std::optional<DecodedText> ParakeetDecoding::read() {
  return recognizer_.read(std::move(text_), audio_, !recognizer_.options().without_timestamps);
}

}  // namespace harken
