#include "jobs/live/live_pass.h"

#include <algorithm>
#include <utility>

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

PassResult run_pass(const Tokenizer& tokenizer, LiveDecoding& decoding, LiveRequest request,
                    std::span<const LiveWord> confirmed, Call& call) {
  const std::vector<TimedToken> prefix = tokens_of(confirmed);
  request.prefix = prefix;
  auto [verdict, decoded] = decoding.decode(request, call);
  PassResult result{.scores = verdict.scores,
                    .fault = verdict.fault,
                    .is_provisional = verdict.is_provisional,
                    .language_probabilities = std::move(verdict.language_probabilities)};

  if (request.is_last && !verdict.doubt.warning.empty()) {
    result.warnings.push_back({request.new_audio.time(), "is doubtful: " + verdict.doubt.warning});
  }

  size_t known = 0;
  if (!decoded.segments.empty()) {
    const TokenSegment& segment = decoded.segments.front();
    known = retime_confirmed(tokenizer, segment, confirmed, result.confirmed);
    result.tentative = live_words(tokenizer, std::span(segment.tokens).subspan(known));
  }
  for (Gap& gap : decoded.gaps) {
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

PassResult run_as_file(const Recognizer& recognizer, WindowJob& job, const Language& language,
                       Expectation expected, Call& call) {
  job.start(language, recognizer.settings().initial_prompt, expected);
  job.finish(call);
  PassResult result;
  for (const TokenSegment& segment : job.result().segments) {
    const auto scores = std::make_shared<const WindowScores>(segment.scores);
    for (LiveWord& word : live_words(recognizer.tokenizer(), segment.tokens)) {
      word.scores = scores;
      result.tentative.push_back(std::move(word));
    }
    result.scores = segment.scores;
  }
  result.dropped = std::move(job.result().dropped);
  result.warnings = std::move(job.result().warnings);
  return result;
}

}  // namespace harken
