#include "families/parakeet/recognizer.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "families/parakeet/decoding.h"
#include "families/parakeet/hotwords.h"
#include "families/parakeet/live_decoding.h"
#include "families/parakeet/timing.h"
#include "recognition/noise.h"
#include "text/repetition.h"
#include "text/unicode.h"

namespace harken {

ParakeetRecognizer::ParakeetRecognizer(Model& model, const TransducerShape& shape,
                                       const LanguageIdentifier* identifier, Options given)
    : Recognizer(model, std::move(given)),
      shape_(shape),
      features_(shape),
      text_language_(*this, identifier) {
  check_options();
  if (!identifier && settings_.languages.size() != 1) settings_.languages = {Language{}};
  for (const int token : options().suppress_tokens) {
    if (token >= shape.vocabulary_size || token == shape.blank) refuse_suppressed_token(token);
    if (token >= 0) suppressed_.push_back(token);
  }
}

void ParakeetRecognizer::check_options() {
  const Options& asked = options();
  const bool has_no_choice = !model_.bundle().manifest().detects_language;
  if (asked.translates()) {
    throw Error(ErrorKind::option, name() + " cannot translate; small, medium and large-v3 can");
  }
  const auto whisper_only = std::to_array<std::pair<const char*, bool>>({
      {"initial_prompt", !settings_.initial_prompt.empty()},
      {"condition_on_previous_text",
       asked.condition_on_previous_text && asked.given.contains("condition_on_previous_text")},
      {"languages", has_no_choice && !asked.languages.empty() && settings_.languages.size() > 1},
      {"multilingual", has_no_choice && asked.multilingual},
      {"beam_size", asked.beam_size > 1},
      {"temperature", asked.temperature.front() > 0},
      {"max_new_tokens", asked.max_new_tokens.has_value()},
      {"drafter", !asked.drafter.empty() && asked.drafter != "auto"},
  });
  for (const auto& [option, is_set] : whisper_only) {
    if (!is_set) continue;
    settings_.ignores_options = true;
    settings_.warnings.push_back(name() + " ignores " + option + ", which small and turbo obey");
  }
}

std::unique_ptr<Decoding> ParakeetRecognizer::encode(const AudioSpan& audio, bool is_gap,
                                                     Call& call) const {
  return std::make_unique<ParakeetDecoding>(*this, audio, is_gap, call);
}

std::unique_ptr<LiveDecoding> ParakeetRecognizer::open_live() const {
  return std::make_unique<ParakeetLiveDecoding>(*this);
}

MelWindow ParakeetRecognizer::features(const AudioSpan& audio, const Padding& padding) const {
  const Stage stage(engine().profiler(), "mel");
  return features_.compute(padded(audio.samples, padding));
}

std::unique_ptr<TransducerSearch> ParakeetRecognizer::start(
    std::shared_ptr<const EncodedAudio> encoded, std::vector<EmittedToken> known,
    std::vector<int> forbidden) const {
  // The tokenizer also has single bytes, which the model cannot write.
  std::erase_if(forbidden, [this](int token) { return token >= shape_.vocabulary_size; });
  std::ranges::copy(suppressed_, std::back_inserter(forbidden));
  TransducerSettings settings{std::move(forbidden), std::move(known)};
  if (settings_.hotwords) {
    return std::make_unique<TransducerHotwords>(engine(), shape_, std::move(encoded),
                                                std::move(settings), *settings_.hotwords);
  }
  return std::make_unique<TransducerSearch>(engine(), shape_, std::move(encoded),
                                            std::move(settings));
}

TokenSegment ParakeetRecognizer::text_of(const TransducerSearch& search, const AudioSpan& audio,
                                         const Padding& padding) const {
  TokenSegment text{.tokens = time_tokens(tokenizer(), search.tokens(), audio,
                                          to_seconds(frame_samples()), padding.lead)};
  text.scores = {
      .seek = audio.start / ParakeetFeatures::kHop,
      .compression_ratio = compression_ratio(trimmed(tokenizer().decode(token_ids(text.tokens)))),
      .model = name(),
  };
  for (const TimedToken& token : text.tokens) {
    text.scores.avg_logprob += token.logprob / static_cast<double>(text.tokens.size());
  }
  if (!text.tokens.empty()) text.time = time_of(text.tokens);
  return text;
}

// A transducer's text follows the frames, so it can neither loop nor reach a token limit.
Verdict ParakeetRecognizer::judge(TokenSegment& text, const Language& usual, Doubt doubt,
                                  const AudioSpan& audio, Expectation expected) const {
  const Language* written = text_language_.clear_language(text.tokens);
  text.scores.language = written ? written->code : usual.code;
  const bool is_empty = text.tokens.empty();
  const std::optional<double>& threshold = options().logprob_threshold;
  const bool is_poor = is_empty || (threshold && text.scores.avg_logprob < *threshold);
  Fault fault = Fault::none;
  if (is_noise(*this, {text.tokens, is_empty, is_poor}, audio, expected)) {
    fault = Fault::no_speech;
  } else if (doubt.is_nonsense && threshold && !options().language &&
             audio.map().level() == Speech::sustained) {
    fault = Fault::nonsense;
  }
  return {fault, text.scores, text_language_.probabilities(text.tokens), std::move(doubt)};
}

DecodedText ParakeetRecognizer::read(TokenSegment text, const AudioSpan& audio,
                                     bool in_sentences) const {
  const Stage stage(engine().profiler(), "align");
  std::vector<TimeSpan> heard(text.tokens.size());
  std::ranges::transform(text.tokens, heard.begin(), &TimedToken::time);
  DecodedText decoded{.gaps = find_gaps(tokenizer(), token_ids(text.tokens), heard, audio)};
  if (text.tokens.empty()) return decoded;
  if (!in_sentences) {
    decoded.segments = {std::move(text)};
    return decoded;
  }
  decoded.segments = cut_sentences(tokenizer(), text);
  for (TokenSegment& sentence : decoded.segments) {
    if (const Language* own = text_language_.clear_language(sentence.tokens)) {
      sentence.scores.language = own->code;
    }
  }
  return decoded;
}

}  // namespace harken
