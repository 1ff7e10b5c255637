#include "families/whisper/recognizer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "families/whisper/alignment.h"
#include "families/whisper/anchors.h"
#include "families/whisper/decode/processors/delayed_ending.h"
#include "families/whisper/decode/processors/token_rules.h"
#include "families/whisper/decoding.h"
#include "families/whisper/drafters/lookup.h"
#include "families/whisper/live_decoding.h"
#include "families/whisper/timestamps.h"
#include "recognition/noise.h"
#include "text/repetition.h"
#include "text/unicode.h"

namespace harken {
namespace {

std::vector<int> suppressed_tokens(const Vocabulary& vocabulary, const std::vector<int>& asked) {
  std::vector<int> tokens;
  for (const int token : asked) {
    if (token >= vocabulary.size || token == vocabulary.end || vocabulary.is_timestamp(token)) {
      refuse_suppressed_token(token);
    }
    if (token >= 0) tokens.push_back(token);
  }
  if (tokens.size() < asked.size()) {
    std::ranges::copy(vocabulary.suppressed, std::back_inserter(tokens));
  }
  return tokens;
}

// Where each text token is heard, by the timestamps alone.
std::vector<TimeSpan> spans_by_timestamps(std::span<const TokenSegment> segments) {
  std::vector<TimeSpan> spans;
  for (const TokenSegment& segment : segments) {
    spans.insert(spans.end(), segment.tokens.size(),
                 {segment.time.start - kTimingError, segment.time.end + kTimingError});
  }
  return spans;
}

// Rough times, for when words are not aligned.
void time_by_anchors(std::span<const double> anchors, double end,
                     std::vector<TokenSegment>& segments) {
  for (TokenSegment& segment : segments) {
    for (TimedToken& token : segment.tokens) {
      const double start = anchors.front();
      anchors = anchors.subspan(1);
      const auto next = std::ranges::upper_bound(anchors, start);
      token.time = {start, std::min(start + kWord, next == anchors.end() ? end : *next)};
    }
  }
}

}  // namespace

WhisperRecognizer::WhisperRecognizer(WhisperModel& model, Options given)
    : Recognizer(model, std::move(given)),
      suppressed_(suppressed_tokens(bundle().vocabulary(), options().suppress_tokens)),
      drafting_(model, options(), encode_text(tokenizer(), options().draft_text),
                settings_.warnings) {
  const Manifest& manifest = bundle().manifest();
  if (const size_t room = context_room(bundle()); settings_.initial_prompt.size() > room) {
    settings_.warnings.push_back("the prompt exceeds " + std::to_string(room) +
                                 " tokens; only its end was used");
  }
  if (options().translates() && !manifest.translates) {
    const std::string remedy = "; small, medium and large-v3 can";
    if (bundle().vocabulary().languages.empty()) {
      throw Error(ErrorKind::option,
                  manifest.name + " is English-only and cannot translate" + remedy);
    }
    settings_.warnings.push_back(manifest.name +
                                 " has a shortened decoder, like turbo, and such models were "
                                 "not trained to translate" +
                                 remedy);
  }
}

std::unique_ptr<Decoding> WhisperRecognizer::encode(const AudioSpan& audio, bool /*is_gap*/,
                                                    Call& call) const {
  return std::make_unique<WhisperDecoding>(*this, audio, call);
}

std::unique_ptr<LiveDecoding> WhisperRecognizer::open_live() const {
  return std::make_unique<WhisperLiveDecoding>(*this);
}

Prompt WhisperRecognizer::prompt_for(const SearchRequest& request) const {
  const int token = request.language.token;
  return build_prompt(bundle(), {request.context, token ? std::optional(token) : std::nullopt,
                                 options().translates(), request.timestamps});
}

std::unique_ptr<Search> WhisperRecognizer::start(const SearchRequest& request) const {
  const Options& options = settings_.options;
  const WhisperBundle& bundle = whisper_bundle(engine());
  SearchSettings settings;
  settings.prompt = prompt_for(request);
  settings.processors = token_rules(bundle.vocabulary(), suppressed_, request.timestamps);
  // DelayedEnding follows the attention through the audio, and a translation's words are not in the
  // audio's order.
  if (request.is_partial && !options.translates()) {
    settings.processors.add(std::make_unique<DelayedEnding>(bundle, request.audio.map()));
  }
  settings.temperature = static_cast<float>(options.temperature[request.temperature_index]);
  settings.width = settings.temperature == 0 ? options.beam_size : options.best_of;
  settings.patience = options.patience;
  settings.length_penalty = options.length_penalty;
  // Each search has its own seed, so neither batching nor earlier calls change what is sampled.
  settings.seed = static_cast<uint64_t>(options.seed) * 1000003 + request.audio.start * 64 +
                  request.temperature_index;
  settings.max_tokens = options.max_new_tokens.value_or(settings.max_tokens);
  settings.stop_loops = options.compression_ratio_threshold.has_value();
  settings.word_times = request.word_times;
  settings.hotwords = settings_.hotwords.get();
  for (const TimedToken& token : request.prefix)
    settings.prefix.push_back({token.id, token.logprob});
  std::unique_ptr<Search> search = start_search(engine(), request.encoded, std::move(settings));

  if (!request.expected.empty()) {
    std::vector<int> script = token_ids(request.prefix);
    std::ranges::copy(token_ids(request.expected), std::back_inserter(script));
    search->speculation().add_unconditionally(std::make_unique<LookupDrafter>(
        std::make_shared<LookupText>(std::move(script)), bundle.vocabulary(), true));
  }
  drafting_.add_drafters(search->speculation(),
                         {request.audio.samples, request.encoded, request.language.code,
                          request.timestamps, request.starts_recording});
  return search;
}

Attempt WhisperRecognizer::result_of(const Search& search, const SearchRequest& request) const {
  Attempt attempt{search.best(), {}};
  std::string text;
  for (const DecodedToken& token : attempt.hypothesis.tokens) text += tokenizer().bytes(token.id);
  text.erase(0, text.find_first_not_of(' '));
  attempt.scores = {
      .seek = request.audio.start / LogMel::kHop,
      .temperature = options().temperature[request.temperature_index],
      .avg_logprob = attempt.hypothesis.mean_logprob(),
      .compression_ratio = compression_ratio(valid_utf8(text)),
      .no_speech_prob = search.no_speech_probability(),
      .language = request.language.code,
      .model = name(),
  };
  return attempt;
}

Fault WhisperRecognizer::judge(const Attempt& attempt, const AudioSpan& audio,
                               Expectation expected) const {
  std::vector<TimedToken> tokens;
  for (const DecodedToken& token : attempt.hypothesis.tokens) {
    if (bundle().vocabulary().is_text(token.id)) tokens.push_back({token.id, token.logprob});
  }
  const Fault fault = find_fault(attempt, options());
  const DoubtedText text{
      .tokens = tokens,
      .sounds_empty = attempt.scores.no_speech_prob > options().no_speech_threshold.value_or(1),
      .is_poor = fault == Fault::repetition || is_improbable(attempt, options())};
  return is_noise(*this, text, audio, expected) ? Fault::no_speech : fault;
}

// An accent can pass for the speaker's first language. The text in that is then nonsense or a
// translation, and reads worse than the English.
std::vector<float> WhisperRecognizer::allow_for_accent(
    std::vector<float> probabilities, const AudioSpan& audio,
    const std::shared_ptr<const EncodedAudio>& encoded, Call& call) const {
  // On accented English and 22 other languages, English was hardly ever right below this
  // probability.
  constexpr float kLeastEnglish = 0.02F;
  // A probability. It only spares clear English an extra search, and was not tuned.
  constexpr float kLeastOther = 0.1F;
  // The language's own log-probability counts as one token's among ten.
  constexpr double kLanguageWeight = 0.1;
  const std::vector<Language>& languages = settings_.languages;
  const size_t english = std::ranges::find(languages, "en", &Language::code) - languages.begin();
  if (english == languages.size() || probabilities[english] < kLeastEnglish ||
      audio.map().level() < Speech::sustained || options().translates()) {
    return probabilities;
  }
  std::vector<float> others = probabilities;
  others[english] = 0;
  const size_t other = std::ranges::max_element(others) - others.begin();
  const auto decode = [&](size_t index) {
    const SearchRequest request{
        .audio = audio, .encoded = encoded, .language = languages[index], .timestamps = true};
    const std::unique_ptr<Search> search = start(request);
    call.decode(*search);
    return result_of(*search, request);
  };
  const auto is_sound = [&](size_t index) {
    return find_fault(decode(index), options()) == Fault::none;
  };
  const auto merit = [&](size_t index) {
    const Attempt attempt = decode(index);
    return std::pair(find_fault(attempt, options()) != Fault::repetition,
                     attempt.scores.avg_logprob + kLanguageWeight * std::log(probabilities[index]));
  };
  if (others[other] > probabilities[english]) {
    if (merit(english) > merit(other))
      probabilities[english] += std::exchange(probabilities[other], 0);
  } else if (others[other] >= kLeastOther && !is_sound(english) && is_sound(other)) {
    // Merit alone would take accented English for the speaker's first language here.
    probabilities[other] += std::exchange(probabilities[english], 0);
  }
  return probabilities;
}

bool WhisperRecognizer::may_invent_ending(const AudioSpan& audio) const {
  return options().no_speech_threshold && audio.speech.back() >= SpeechMap::kLikely;
}

DecodedText WhisperRecognizer::read(const Attempt& attempt, const SearchRequest& request) const {
  const Stage stage(engine().profiler(), "align");
  const WhisperBundle& bundle = whisper_bundle(engine());
  const Hypothesis& hypothesis = attempt.hypothesis;
  const AudioSpan& audio = request.audio;
  DecodedText decoded{cut_segments(bundle, hypothesis, audio.time(), {})};
  std::vector<TimeSpan> heard = spans_by_timestamps(decoded.segments);
  // A translation's words are not in the audio's order.
  const auto anchors =
      options().translates() ? std::nullopt : anchor_tokens(bundle, hypothesis, audio);
  if (anchors) {
    std::ranges::transform(*anchors, heard.begin(),
                           [](double time) { return TimeSpan{time, time}; });
    if (!request.word_times) time_by_anchors(*anchors, audio.time().end, decoded.segments);
  }
  decoded.gaps = find_gaps(tokenizer(), token_ids(decoded.segments), heard, audio);
  if (request.word_times && !decoded.segments.empty()) {
    decoded.segments = cut_segments(bundle, hypothesis, audio.time(),
                                    align_tokens(bundle, hypothesis, audio, decoded.gaps));
  }
  for (TokenSegment& segment : decoded.segments) segment.scores = attempt.scores;
  return decoded;
}

}  // namespace harken
