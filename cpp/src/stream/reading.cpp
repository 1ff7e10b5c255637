#include "stream/reading.h"

#include <algorithm>
#include <utility>

#include "decode/drafters/lookup.h"
#include "text/words.h"
#include "transcribe/alignment.h"
#include "transcribe/window_job.h"

namespace harken {
namespace {

// Whisper likes to stop after a sentence, or a phrase that is about to be repeated, when only a
// little speech follows. It is overruled a few times if its attention is still far from the end.
auto insist_on_speech(SpeechMap speech, size_t heads) {
  constexpr size_t kLastTokens = 3;
  constexpr double kWordSeconds = 0.5;
  constexpr double kUnwrittenSpeech = 0.3;
  return [=, refusals = 2](std::span<const DecodedToken> written) mutable {
    int frame = 0;
    for (const DecodedToken& token : written.last(std::min(kLastTokens, written.size()))) {
      frame = std::max(frame, attended_frame(token.alignment, heads));
    }
    const int first = voice_frames(0.02 * frame + kWordSeconds);
    return speech.seconds_above(SpeechMap::kCertain, first) < kUnwrittenSpeech || refusals-- <= 0;
  };
}

}  // namespace

Reader::Reader(Model& model, const Settings& settings)
    : model_(model), settings_(settings), rules_(settings.rules.without_timestamps()) {}

std::unique_ptr<Search> Reader::start(const ReadingRequest& request) {
  SearchSettings settings;
  settings.prompt =
      build_prompt(model_, settings_.prompt_parts(request.language, request.context, false));
  settings.rules = &rules_;
  settings.alignment = true;
  // What a last pass leaves out is recovered with more care.
  if (!request.is_last && !settings_.options.translate) {
    settings.may_end = insist_on_speech(SpeechMap(request.audio.speech(request.frames)),
                                        model_.architecture().alignment_heads.size());
  }
  std::vector<TimedToken> tokens = tokens_of(request.confirmed);
  for (const TimedToken& token : tokens) settings.prefix.push_back({token.id, token.logprob});
  std::unique_ptr<Search> search = start_search(model_, request.encoded, std::move(settings));

  if (!request.tentative.empty()) {
    std::ranges::copy(tokens_of(request.tentative), std::back_inserter(tokens));
    search->speculation().add_unconditionally(std::make_unique<LookupDrafter>(
        std::make_shared<Script>(token_ids(tokens)), model_.vocabulary(), true));
  }
  settings_.drafting.equip(search->speculation(),
                           {request.audio.samples(request.frames), request.encoded,
                            request.language.code, false, false});
  return search;
}

Reading Reader::read(const ReadingRequest& request, Call& call) {
  const std::unique_ptr<Search> search = start(request);
  stepper_.finish(model_, *search, call);
  const Attempt attempt = attempt_of(*search, model_.tokenizer(), request.audio.time(0).start, 0,
                                     request.language.code);
  Reading reading;
  reading.scores = attempt.scores;
  reading.fault = find_fault(attempt, request.new_speech, true, settings_.options);
  sort_tokens(request, attempt.hypothesis, reading);
  return reading;
}

void Reader::sort_tokens(const ReadingRequest& request, const Hypothesis& hypothesis,
                         Reading& reading) const {
  const Tokenizer& tokenizer = model_.tokenizer();
  const TimeSpan heard = request.audio.time(request.frames);
  const std::span<const float> speech = request.audio.speech(request.frames);
  std::vector<Passage> passages = cut_passages(
      model_, hypothesis, heard,
      align_tokens(model_, hypothesis, request.audio.samples(request.frames), speech, heard));
  if (passages.empty()) return;
  Passage& passage = passages.front();

  size_t next = 0;
  for (const LiveWord& word : request.confirmed) {
    const auto first = passage.tokens.begin() + next;
    reading.confirmed.push_back({{first, first + word.tokens.size()}});
    next += word.tokens.size();
  }
  // Punctuation comes too late for a word that has been confirmed without it.
  const std::vector<WordSpan> spans = split_words(tokenizer, token_ids(passage.tokens));
  const auto straddling = std::ranges::find_if(spans, [next](const WordSpan& span) {
    return std::cmp_less_equal(span.end_spoken, next) && std::cmp_greater(span.end, next);
  });
  for (; next > 0 && straddling != spans.end() && std::cmp_less(next, straddling->end); ++next) {
    reading.confirmed.back().tokens.push_back(passage.tokens[next]);
  }

  if (speech.back() >= SpeechMap::kLikely) drop_unspoken_ending(passage, tokenizer, heard.end);
  reading.tentative = live_words(
      tokenizer, std::span(passage.tokens).subspan(std::min(next, passage.tokens.size())));
}

Reading Reader::read_carefully(Window window, const Language& language,
                               std::vector<DroppedRange>& dropped, Call& call) {
  WindowJob job(model_, settings_, std::move(window), call);
  job.start(language, settings_.initial_prompt);
  while (job.search()) {
    stepper_.finish(model_, *job.search(), call);
    job.advance(call);
  }
  Reading reading;
  for (const Passage& passage : job.result().passages) {
    std::ranges::move(live_words(model_.tokenizer(), passage.tokens),
                      std::back_inserter(reading.tentative));
    reading.scores = passage.provenance;
  }
  std::ranges::move(job.result().dropped, std::back_inserter(dropped));
  return reading;
}

}  // namespace harken
