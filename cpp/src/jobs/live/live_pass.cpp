#include "jobs/live/live_pass.h"

#include <algorithm>
#include <utility>

#include "families/whisper/language_detection.h"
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
                    .fault = decoder.judge(attempt, request.new_audio, request.expected)};
  if (const std::vector<Language>& languages = decoder.settings().languages; languages.size() > 1) {
    result.language_probabilities = heard_languages(decoder.engine().bundle(), *search, languages);
  }

  auto [segments, gaps] = decoder.read(attempt.hypothesis, wanted);
  size_t known = 0;
  if (!segments.empty()) {
    TokenSegment& segment = segments.front();
    const Tokenizer& tokenizer = decoder.tokenizer();
    known = retime_confirmed(tokenizer, segment, request.confirmed, result.confirmed);
    if (decoder.may_invent_ending(request.audio))
      drop_unspoken_ending(segment, tokenizer, request.audio.time().end);
    result.tentative = live_words(
        tokenizer, std::span(segment.tokens).subspan(std::min(known, segment.tokens.size())));
  }
  for (Gap& gap : gaps) {
    if (std::cmp_less(gap.next_token, prefix.size())) continue;
    size_t word = 0;
    for (size_t token = known;
         word < result.tentative.size() && std::cmp_less(token, gap.next_token);) {
      token += result.tentative[word++].tokens.size();
    }
    result.gaps.push_back({std::move(gap), word});
  }
  return result;
}

PassResult run_as_file(const WindowDecoder& decoder, WindowJob& job, const Language& language,
                       Expectation expected, Call& call) {
  job.start(language, decoder.settings().initial_prompt, expected);
  job.finish(call);
  PassResult result;
  for (const TokenSegment& segment : job.result().segments) {
    std::ranges::move(live_words(decoder.tokenizer(), segment.tokens),
                      std::back_inserter(result.tentative));
    result.scores = segment.scores;
  }
  result.dropped = std::move(job.result().dropped);
  return result;
}

}  // namespace harken
