#include "recognition/splices.h"

#include <algorithm>

#include "text/words.h"

namespace harken {
namespace {

double spliced_time(const AudioWindow& window, const Splice& splice) {
  return to_seconds(window.start + int64_t{splice.frame} * VoiceActivity::kFrame);
}

// The index of the first token of the first word that is mostly after this time.
int first_token_after(const Tokenizer& tokenizer, std::span<const TokenSegment> segments,
                      double time) {
  int count = 0;
  for (const TokenSegment& segment : segments) {
    for (const WordSpan& word : split_words(tokenizer, token_ids(segment.tokens))) {
      const TimeSpan first = segment.tokens[word.first_spoken].time;
      if (first.start + first.end > 2 * time) return count + word.first;
    }
    count += static_cast<int>(segment.tokens.size());
  }
  return count;
}

}  // namespace

TimeSpan recording_time(const AudioWindow& window, TimeSpan time) {
  TimeSpan moved = time;
  for (const Splice& splice : window.splices) {
    const double at = spliced_time(window, splice);
    if (time.start >= at) moved.start = time.start - at + to_seconds(splice.start);
    if (time.end > at || time.start >= at) moved.end = time.end - at + to_seconds(splice.start);
  }
  return moved;
}

void undo_splices(const Tokenizer& tokenizer, const AudioWindow& window,
                  std::vector<TokenSegment>& segments) {
  if (window.splices.empty()) return;
  for (const Splice& splice : window.splices) {
    const double at = spliced_time(window, splice);
    // A word that is clamped to the end of the earlier side must stay on that side.
    constexpr double kMoment = 0.001;  // seconds
    separate_segments(segments, first_token_after(tokenizer, segments, at), {at - kMoment, at},
                      window.span().time());
  }
  for (TokenSegment& segment : segments) {
    if (segment.time.start < spliced_time(window, window.splices.front())) continue;
    segment.time = recording_time(window, segment.time);
    for (TimedToken& token : segment.tokens) token.time = recording_time(window, token.time);
    // These count the spliced time.
    segment.opening = segment.closing = std::nullopt;
  }
}

}  // namespace harken
