#include "jobs/live/update.h"

#include <algorithm>
#include <utility>

#include "audio/audio_window.h"
#include "text/words.h"

namespace harken {

void Update::extend(Update later) {
  const auto append = [](auto& to, auto& from) { std::ranges::move(from, std::back_inserter(to)); };
  append(confirmed, later.confirmed);
  append(segments, later.segments);
  append(dropped, later.dropped);
  append(warnings, later.warnings);
  hypothesis = std::move(later.hypothesis);
  utterance_ended |= later.utterance_ended;
  if (later.language) language = std::move(later.language);
  time = later.time;
  lag = later.lag;
  speech_since = later.speech_since;
}

void UpdateWriter::confirm(std::span<const LiveWord> words, const WindowScores& scores) {
  for (auto first = words.begin(); first != words.end();) {
    const auto end = std::find_if(
        first, words.end(), [first](const LiveWord& word) { return word.scores != first->scores; });
    confirm_alike({first, end}, first->scores ? *first->scores : scores);
    first = end;
  }
}

void UpdateWriter::confirm_alike(std::span<const LiveWord> words, const WindowScores& scores) {
  std::vector<TimedToken> tokens = tokens_of(words);
  respelling_.apply(tokens, scores.language);
  std::vector<Segment> parts;  // a word each
  for (const LiveWord& word : live_words(tokenizer_, tokens)) {
    std::optional<Segment> part = writer_.write({.tokens = word.tokens, .scores = scores});
    if (part) parts.push_back(std::move(*part));
  }
  label(parts);
  for (Segment& part : parts) {
    spoke_ = true;
    if (!scores.language.empty()) update_.language = scores.language;
    if (segment_ && (segment_->speaker != part.speaker || segment_->scores.model != scores.model)) {
      end_segment();
    }
    if (!segment_)
      segment_ = Segment{.id = next_id_++, .start = part.start, .speaker = part.speaker};
    Segment& segment = *segment_;
    segment.end = part.end;
    segment.text += part.text;
    segment.scores = scores;
    std::ranges::copy(part.tokens, std::back_inserter(segment.tokens));
    for (Word& word : part.words.value_or(std::vector<Word>())) {
      word.speaker = part.speaker;
      (segment.words ? *segment.words : segment.words.emplace()).push_back(word);
      update_.confirmed.push_back(word);
    }
    if (ends_sentence(segment.text) || segment.end - segment.start > kWindowSeconds) end_segment();
  }
}

void UpdateWriter::label(std::vector<Segment>& parts) {
  if (!speakers_) return;
  std::vector<SpokenWord> words;
  words.reserve(parts.size());
  for (const Segment& part : parts) words.push_back({{part.start, part.end}, part.text});
  std::vector<Speaker> speakers = speakers_->label(std::move(words));
  for (size_t i = 0; i < parts.size(); ++i) parts[i].speaker = std::move(speakers[i]);
}

void UpdateWriter::end_segment() {
  if (segment_) update_.segments.push_back(std::move(*segment_));
  segment_.reset();
}

void UpdateWriter::end_utterance() {
  end_segment();
  update_.utterance_ended |= std::exchange(spoke_, false);
}

void UpdateWriter::drop(std::span<const DroppedRange> ranges) {
  std::ranges::copy(ranges, std::back_inserter(update_.dropped));
}

Update UpdateWriter::take(std::span<const LiveWord> hypothesis, const Language* language) {
  if (language && !hypothesis.empty()) {
    std::vector<TimedToken> tokens = tokens_of(hypothesis);
    respelling_.apply(tokens, language->code);
    // A copy, since tentative words must not move the clock on.
    std::optional<Segment> part = SegmentWriter(writer_).write({.tokens = tokens});
    if (part && part->words) update_.hypothesis = std::move(*part->words);
  }
  return std::exchange(update_, {});
}

}  // namespace harken
