#include "families/whisper/window_decoder.h"

#include <algorithm>

#include "decode/drafters/lookup.h"
#include "decode/processors/delayed_ending.h"
#include "decode/processors/token_rules.h"
#include "families/whisper/alignment.h"
#include "text/utf8.h"

namespace harken {

std::unique_ptr<Search> WindowDecoder::start(const SearchRequest& request) const {
  const Options& options = settings_.options;
  const Bundle& bundle = engine_.bundle();
  PromptParts parts = settings_.prompt_parts(request.language, request.context, request.timestamps);
  if (!request.prompted) parts.hotwords = parts.context = {};

  SearchSettings settings;
  settings.prompt = build_prompt(bundle, parts);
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
  settings.alignment = request.word_times;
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
  return attempt;
}

Fault WindowDecoder::judge(const Attempt& attempt, const AudioSpan& audio, bool trusts_vad,
                           bool is_partial) const {
  const SpeechMap speech(audio.speech);
  const Fault fault = find_fault(attempt, speech, trusts_vad, options());
  // Partial audio is exempt, since every utterance looks like a brief burst at first.
  const bool rests_on_burst = fault != Fault::no_speech && options().no_speech_threshold &&
                              trusts_vad && !is_partial && speech.is_burst();
  return rests_on_burst && is_detector_artefact(audio.samples, voice_activity_) ? Fault::no_speech
                                                                                : fault;
}

bool WindowDecoder::may_invent_ending(const AudioSpan& audio) const {
  return options().no_speech_threshold && audio.speech.back() >= SpeechMap::kLikely;
}

std::vector<TokenSegment> WindowDecoder::segments_of(const Hypothesis& hypothesis,
                                                     const SearchRequest& request) const {
  std::vector<TimeSpan> times;
  if (request.word_times) {
    const Stage stage(engine_.profiler(), "align");
    times = align_tokens(engine_.bundle(), hypothesis, request.audio);
  }
  return cut_segments(engine_.bundle(), hypothesis, request.audio.time(), times);
}

}  // namespace harken
