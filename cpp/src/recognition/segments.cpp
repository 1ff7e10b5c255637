#include "recognition/segments.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "text/unicode.h"
#include "text/words.h"

namespace harken {
namespace {

// The words' spans within a segment's tokens, which may have a timestamp at either end.
std::vector<WordSpan> word_spans(const Tokenizer& tokenizer, std::span<const int> tokens) {
  const auto is_timestamp = [&](int token) { return tokenizer.bytes(token).empty(); };
  const bool opened = !tokens.empty() && is_timestamp(tokens.front());
  if (opened) tokens = tokens.subspan(1);
  if (!tokens.empty() && is_timestamp(tokens.back())) tokens = tokens.first(tokens.size() - 1);
  std::vector<WordSpan> spans = split_words(tokenizer, tokens);
  for (WordSpan& span : spans) {
    span.first += opened;
    span.end += opened;
  }
  return spans;
}

}  // namespace

// Whole milliseconds, rounded down so that no time passes the end of the audio.
double SegmentWriter::advance_to(double time) {
  return clock_ = std::max(clock_, std::floor(time * 1000 + 1e-6) / 1000);
}

std::optional<Segment> SegmentWriter::write(const TokenSegment& token_segment) {
  const std::vector<int> ids = token_ids(token_segment.tokens);
  Segment segment;
  segment.text = tokenizer_.decode(ids);
  const bool has_break = keeps_line_breaks_ && segment.text.find('\n') != std::string::npos;
  if (trimmed(segment.text).empty() && !has_break) return std::nullopt;
  segment.scores = token_segment.scores;
  if (token_segment.opening) segment.tokens.push_back(*token_segment.opening);
  for (const int id : ids) segment.tokens.push_back(id % Tokenizer::kSecond);
  if (token_segment.closing) segment.tokens.push_back(*token_segment.closing);

  if (!word_times_) {
    segment.start = advance_to(token_segment.time.start);
    segment.end = advance_to(token_segment.time.end);
    return segment;
  }
  std::vector<Word>& words = segment.words.emplace();
  for (const WordSpan& span : split_words(tokenizer_, ids)) {
    Word& word = words.emplace_back();
    word.text = tokenizer_.decode(span.of(std::span(ids)));
    word.start = advance_to(token_segment.tokens[span.first].time.start);
    word.end = advance_to(token_segment.tokens[span.end - 1].time.end);
    for (int i = span.first_spoken; i < span.end_spoken; ++i) {
      word.probability +=
          std::exp(std::min(0.0, static_cast<double>(token_segment.tokens[i].logprob)));
    }
    word.probability /= span.end_spoken - span.first_spoken;
  }
  segment.start = words.front().start;
  segment.end = words.back().end;
  return segment;
}

void check_words(const Tokenizer& tokenizer, const Segment& segment) {
  const std::string name = "segment " + std::to_string(segment.id);
  if (!segment.words) {
    throw Error(ErrorKind::option, name + " has no words; transcribe with word_timestamps");
  }
  if (word_spans(tokenizer, segment.tokens).size() != segment.words->size()) {
    throw Error(ErrorKind::option,
                "the words of " + name +
                    " are not those of its tokens; give the transcript as this model made it");
  }
  for (const Word& word : *segment.words) {
    if (std::isfinite(word.start) && std::isfinite(word.end)) continue;
    throw Error(ErrorKind::option, "a word of " + name + " has no finite time");
  }
}

std::vector<Segment> split_by_speaker(Model& model, std::span<const Segment> segments,
                                      std::span<const Speaker> word_speakers) {
  std::vector<Segment> parts;
  auto speaker = word_speakers.begin();
  for (const Segment& segment : segments) {
    if (!segment.words) continue;
    const std::vector<Word>& words = *segment.words;
    const std::span<const int> tokens = segment.tokens;
    const std::vector<WordSpan> spans = word_spans(model.tokenizer_of(segment), tokens);
    for (size_t i = 0; i < spans.size(); ++i, ++speaker) {
      Word word = words.at(i);
      word.speaker = *speaker;
      if (i == 0 || parts.back().speaker != word.speaker) {
        Segment& part = parts.emplace_back();
        part.start = word.start;
        part.scores = segment.scores;
        part.speaker = word.speaker;
      }
      Segment& part = parts.back();
      part.end = word.end;
      part.text += word.text;
      part.tokens.insert(part.tokens.end(), tokens.begin() + (i == 0 ? 0 : spans[i].first),
                         i + 1 == spans.size() ? tokens.end() : tokens.begin() + spans[i].end);
      (part.words ? *part.words : part.words.emplace()).push_back(std::move(word));
    }
  }
  return parts;
}

}  // namespace harken
