#include "recognition/token_segment.h"

#include <algorithm>

#include "text/words.h"

namespace harken {
namespace {

void confine(TokenSegment& segment, TimeSpan limits) {
  const auto inside = [limits](TimeSpan time) -> TimeSpan {
    const double latest = std::max(limits.start, limits.end);
    return {std::clamp(time.start, limits.start, latest),
            std::clamp(time.end, limits.start, latest)};
  };
  for (TimedToken& token : segment.tokens) token.time = inside(token.time);
  // A timestamp that is outside the limits says nothing of where the words are.
  if (segment.time.start < limits.start || segment.time.start >= limits.end) {
    segment.time.start = segment.tokens.front().time.start;
    segment.opening.reset();
  }
  if (segment.time.end > limits.end || segment.time.end <= segment.time.start) {
    segment.time.end = segment.tokens.back().time.end;
    segment.closing.reset();
  }
}

}  // namespace

std::vector<int> token_ids(std::span<const TimedToken> tokens) {
  std::vector<int> ids(tokens.size());
  std::ranges::transform(tokens, ids.begin(), &TimedToken::id);
  return ids;
}

std::vector<int> token_ids(std::span<const TokenSegment> segments) {
  std::vector<int> ids;
  for (const TokenSegment& segment : segments) {
    std::ranges::transform(segment.tokens, std::back_inserter(ids), &TimedToken::id);
  }
  return ids;
}

std::vector<TokenSegment> cut_sentences(const Tokenizer& tokenizer, const TokenSegment& text) {
  constexpr double kLongPause = 1.5;  // seconds
  const std::vector<int> ids = token_ids(text.tokens);
  std::vector<TokenSegment> segments;
  std::string sentence;
  for (const WordSpan& word : split_words(tokenizer, ids)) {
    const std::span<const TimedToken> tokens = word.of(std::span(text.tokens));
    const std::string written = tokenizer.decode(word.of(std::span(ids)));
    if (segments.empty() || ends_sentence(sentence, written) || written.starts_with('\n') ||
        time_of(tokens).start - segments.back().time.end > kLongPause) {
      segments.push_back({.scores = text.scores});
      sentence.clear();
    }
    TokenSegment& segment = segments.back();
    segment.tokens.insert(segment.tokens.end(), tokens.begin(), tokens.end());
    segment.time = time_of(segment.tokens);
    sentence += written;
  }
  return segments;
}

void keep_tokens(std::vector<TokenSegment>& segments, int first, int end) {
  for (TokenSegment& segment : segments) {
    const int size = static_cast<int>(segment.tokens.size());
    const int from = std::clamp(first, 0, size);
    const int to = std::clamp(end, from, size);
    if (from < to && from > 0) {
      segment.time.start = segment.tokens[from].time.start;
      segment.opening.reset();
    }
    if (from < to && to < size) {
      segment.time.end = segment.tokens[to - 1].time.end;
      segment.closing.reset();
    }
    segment.tokens = {segment.tokens.begin() + from, segment.tokens.begin() + to};
    first -= size;
    end -= size;
  }
  std::erase_if(segments, [](const TokenSegment& segment) { return segment.tokens.empty(); });
}

void separate_segments(std::vector<TokenSegment>& segments, int token, TimeSpan interval,
                       TimeSpan audio) {
  std::vector<TokenSegment> later = segments;
  keep_tokens(segments, 0, token);
  keep_tokens(later, token, INT32_MAX);
  for (TokenSegment& segment : segments) confine(segment, {audio.start, interval.start});
  for (TokenSegment& segment : later) confine(segment, {interval.end, audio.end});
  // Whisper's timestamps may all be early by the length of what it skipped.
  for (size_t i = 1; i < later.size(); ++i) {
    TokenSegment& segment = later[i];
    if (segment.time.start >= later[i - 1].time.end) continue;
    segment.time.start = std::max(later[i - 1].time.end, segment.tokens.front().time.start);
    segment.time.end = std::max(segment.time.start, segment.tokens.back().time.end);
    segment.opening = segment.closing = std::nullopt;
  }
  std::ranges::move(later, std::back_inserter(segments));
}

}  // namespace harken
