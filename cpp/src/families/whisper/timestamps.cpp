#include "families/whisper/timestamps.h"

#include <algorithm>

#include "families/whisper/frames.h"
#include "text/words.h"

namespace harken {

std::vector<TokenSegment> cut_segments(const WhisperBundle& bundle, const Hypothesis& hypothesis,
                                       TimeSpan audio, std::span<const TimeSpan> token_times) {
  const Vocabulary& vocabulary = bundle.vocabulary();
  std::vector<TokenSegment> segments;
  std::optional<int> timestamp;
  double time = audio.start;
  bool open = false;
  for (size_t i = 0; i < hypothesis.tokens.size(); ++i) {
    const DecodedToken& token = hypothesis.tokens[i];
    if (vocabulary.is_timestamp(token.id)) {
      timestamp = token.id;
      time = std::min(audio.start + kFrameSeconds * (token.id - vocabulary.first_timestamp),
                      audio.end);
      if (open) {
        segments.back().closing = timestamp;
        segments.back().time.end = time;
      }
      open = false;
    } else if (vocabulary.is_text(token.id)) {
      if (!open && (segments.empty() || starts_character(bundle.tokenizer(), token.id))) {
        segments.emplace_back().opening = timestamp;
        segments.back().time.start = time;
      }
      open = true;
      TokenSegment& segment = segments.back();
      segment.closing.reset();
      segment.time.end = audio.end;
      segment.tokens.push_back(
          {token.id, token.logprob, token_times.empty() ? TimeSpan{} : token_times[i]});
    }
  }

  for (TokenSegment& segment : segments) {
    const double each =
        (segment.time.end - segment.time.start) / static_cast<double>(segment.tokens.size());
    double start = segment.time.start;
    for (size_t i = 0; token_times.empty() && i < segment.tokens.size(); ++i, start += each) {
      segment.tokens[i].time = {start, start + each};
    }
  }
  return segments;
}

bool remove_unfinished_segment(Hypothesis& hypothesis, const Vocabulary& vocabulary) {
  std::vector<DecodedToken>& tokens = hypothesis.tokens;
  for (size_t i = tokens.size(); i-- > 1;) {
    if (!vocabulary.is_timestamp(tokens[i].id) || !vocabulary.is_text(tokens[i - 1].id)) continue;
    tokens.resize(i + 1);
    return true;
  }
  return false;
}

}  // namespace harken
