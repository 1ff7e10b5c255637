#include "jobs/live/live_pass.h"

#include <algorithm>
#include <utility>

#include "families/whisper/window_job.h"
#include "text/words.h"

namespace harken {
namespace {

// Fills `words` with the `confirmed` ones from the segment's start, and returns how many tokens
// that took. Punctuation that the decoder has since added to the last of them goes with it.
size_t retime_confirmed(const Tokenizer& tokenizer, const TokenSegment& segment,
                        std::span<const LiveWord> confirmed, std::vector<LiveWord>& words) {
  size_t next = 0;
  for (const LiveWord& word : confirmed) {
    const auto first = segment.tokens.begin() + next;
    words.push_back({{first, first + word.tokens.size()}});
    next += word.tokens.size();
  }
  const std::vector<WordSpan> spans = split_words(tokenizer, token_ids(segment.tokens));
  const auto straddling = std::ranges::find_if(spans, [next](const WordSpan& span) {
    return std::cmp_less_equal(span.end_spoken, next) && std::cmp_greater(span.end, next);
  });
  for (; next > 0 && straddling != spans.end() && std::cmp_less(next, straddling->end); ++next) {
    words.back().tokens.push_back(segment.tokens[next]);
  }
  return next;
}

}  // namespace

PassResult run_pass(const WindowDecoder& decoder, const PassRequest& request, Call& call) {
  const std::vector<TimedToken> prefix = tokens_of(request.confirmed);
  const std::vector<TimedToken> expected = tokens_of(request.tentative);
  const SearchRequest wanted{.audio = request.audio,
                             .encoded = request.encoded,
                             .language = request.language,
                             .context = request.context,
                             .word_times = true,
                             .prefix = prefix,
                             .expected = expected,
                             .is_partial = !request.is_last};
  const std::unique_ptr<Search> search = decoder.start(wanted);
  call.decode(*search);
  const Attempt attempt = decoder.result_of(*search, wanted);
  PassResult result{.scores = attempt.scores,
                    .fault = decoder.judge(attempt, request.new_audio, true, wanted.is_partial)};

  std::vector<TokenSegment> segments = decoder.segments_of(attempt.hypothesis, wanted);
  if (segments.empty()) return result;
  TokenSegment& segment = segments.front();
  const Tokenizer& tokenizer = decoder.tokenizer();
  const size_t known = retime_confirmed(tokenizer, segment, request.confirmed, result.confirmed);
  if (decoder.may_invent_ending(request.audio))
    drop_unspoken_ending(segment, tokenizer, request.audio.time().end);
  result.tentative = live_words(
      tokenizer, std::span(segment.tokens).subspan(std::min(known, segment.tokens.size())));
  return result;
}

PassResult run_recovery(const WindowDecoder& decoder, AudioWindow window, const Language& language,
                        std::vector<DroppedRange>& dropped, Call& call) {
  WindowJob job(decoder, std::move(window), call);
  job.start(language, decoder.settings().initial_prompt);
  job.finish(call);
  PassResult result;
  for (const TokenSegment& segment : job.result().segments) {
    std::ranges::move(live_words(decoder.tokenizer(), segment.tokens),
                      std::back_inserter(result.tentative));
    result.scores = segment.scores;
  }
  std::ranges::move(job.result().dropped, std::back_inserter(dropped));
  return result;
}

}  // namespace harken
