#include "families/whisper/window_decoder.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "decode/drafters/lookup.h"
#include "decode/processors/delayed_ending.h"
#include "decode/processors/token_rules.h"
#include "families/whisper/alignment.h"
#include "families/whisper/anchors.h"
#include "text/utf8.h"
#include "text/words.h"

namespace harken {
namespace {

float first_word_probability(const Tokenizer& tokenizer, std::span<const DecodedToken> written) {
  std::vector<int> ids;
  std::vector<float> probabilities;
  for (const DecodedToken& token : written) {
    if (tokenizer.bytes(token.id).empty()) continue;
    ids.push_back(token.id);
    probabilities.push_back(std::exp(token.logprob));
  }
  if (ids.empty()) return 0;
  const WordSpan word = split_words(tokenizer, ids).front();
  return std::reduce(probabilities.begin() + word.first_spoken,
                     probabilities.begin() + word.end_spoken) /
         static_cast<float>(word.end_spoken - word.first_spoken);
}

// Where each text token is heard, by the timestamps alone. They can be half a second off.
std::vector<TimeSpan> spans_by_timestamps(std::span<const TokenSegment> segments) {
  constexpr double kSlack = 0.5;
  std::vector<TimeSpan> spans;
  for (const TokenSegment& segment : segments) {
    spans.insert(spans.end(), segment.tokens.size(),
                 {segment.time.start - kSlack, segment.time.end + kSlack});
  }
  return spans;
}

// Rough times, for when words are not aligned.
void time_by_anchors(std::span<const double> anchors, double end,
                     std::vector<TokenSegment>& segments) {
  constexpr double kLongestToken = 0.4;
  for (TokenSegment& segment : segments) {
    for (TimedToken& token : segment.tokens) {
      const double start = anchors.front();
      anchors = anchors.subspan(1);
      const auto next = std::ranges::upper_bound(anchors, start);
      token.time = {start, std::min(start + kLongestToken, next == anchors.end() ? end : *next)};
    }
  }
}

}  // namespace

std::unique_ptr<Search> WindowDecoder::start(const SearchRequest& request) const {
  const Options& options = settings_.options;
  const Bundle& bundle = engine_.bundle();
  SearchSettings settings;
  settings.prompt = build_prompt(
      bundle, settings_.prompt_parts(request.language, request.context, request.timestamps));
  settings.processors = token_rules(bundle.vocabulary(), settings_.suppressed, request.timestamps);
  // DelayedEnding follows the attention through the audio, and a translation's words are not in the
  // audio's order.
  if (request.is_partial && !options.translates()) {
    settings.processors.add(
        std::make_unique<DelayedEnding>(bundle, SpeechMap(request.audio.speech)));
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
  std::unique_ptr<Search> search = start_search(engine_, request.encoded, std::move(settings));

  if (!request.expected.empty()) {
    std::vector<int> script = token_ids(request.prefix);
    std::ranges::copy(token_ids(request.expected), std::back_inserter(script));
    search->speculation().add_unconditionally(std::make_unique<LookupDrafter>(
        std::make_shared<LookupText>(std::move(script)), bundle.vocabulary(), true));
  }
  settings_.drafting.add_drafters(search->speculation(),
                                  {request.audio.samples, request.encoded, request.language.code,
                                   request.timestamps, request.starts_recording});
  return search;
}

Attempt WindowDecoder::result_of(const Search& search, const SearchRequest& request) const {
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
  };
  attempt.first_word_probability = first_word_probability(tokenizer(), attempt.hypothesis.tokens);
  return attempt;
}

Fault WindowDecoder::judge(const Attempt& attempt, const AudioSpan& audio,
                           Expectation expected) const {
  return is_noise(attempt, audio, expected, voice_activity_, options())
             ? Fault::no_speech
             : find_fault(attempt, options());
}

bool WindowDecoder::may_invent_ending(const AudioSpan& audio) const {
  return options().no_speech_threshold && audio.speech.back() >= SpeechMap::kLikely;
}

Reading WindowDecoder::read(const Hypothesis& hypothesis, const SearchRequest& request) const {
  const Stage stage(engine_.profiler(), "align");
  const Bundle& bundle = engine_.bundle();
  const AudioSpan& audio = request.audio;
  Reading reading{cut_segments(bundle, hypothesis, audio.time(), {})};
  std::vector<TimeSpan> heard = spans_by_timestamps(reading.segments);
  // A translation's words are not in the audio's order.
  const auto anchors =
      options().translates() ? std::nullopt : anchor_tokens(bundle, hypothesis, audio);
  if (anchors) {
    std::ranges::transform(*anchors, heard.begin(),
                           [](double time) { return TimeSpan{time, time}; });
    time_by_anchors(*anchors, audio.time().end, reading.segments);
  }
  reading.gaps = find_gaps(tokenizer(), token_ids(reading.segments), heard, audio);
  if (request.word_times && !reading.segments.empty()) {
    reading.segments = cut_segments(bundle, hypothesis, audio.time(),
                                    align_tokens(bundle, hypothesis, audio, reading.gaps));
  }
  return reading;
}

}  // namespace harken
