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

UpdateWriter::UpdateWriter(const Tokenizer& tokenizer, const Settings& settings,
                           SpeakerTracker* speakers)
    : tokenizer_(tokenizer),
      respelling_(settings.respelling),
      speakers_(speakers),
      writer_(tokenizer, true, settings.options.dictation) {
  if (settings.options.dictation) dictation_.emplace(tokenizer, respelling_);
}

void UpdateWriter::confirm(std::span<const LiveWord> words, const WindowScores& scores) {
  const auto differ = [this](const LiveWord& a, const LiveWord& b) {
    // A command may be a segment of its own.
    if (!dictation_ || !a.scores || !b.scores) return a.scores != b.scores;
    return a.scores->model != b.scores->model || a.scores->language != b.scores->language;
  };
  for (auto first = words.begin(); first != words.end();) {
    const auto end = std::find_if(first, words.end(),
                                  [&](const LiveWord& word) { return differ(word, *first); });
    confirm_alike({first, end}, first->scores ? *first->scores : scores);
    first = end;
  }
}

void UpdateWriter::confirm_alike(std::span<const LiveWord> words, const WindowScores& scores) {
  std::vector<TimedToken> tokens = tokens_of(words);
  if (dictation_) {
    auto [ending, written] = dictation_->write(std::move(tokens), scores.language);
    tokens = std::move(written);
    if (segment_) {
      add_ending(ending);
    } else {
      tokens.insert(tokens.begin(), ending.begin(), ending.end());
    }
  } else {
    respelling_.apply(tokens, scores.language);
  }
  std::vector<Segment> parts;  // a word each
  for (const WordSpan& span : split_words(tokenizer_, token_ids(tokens))) {
    const std::span<const TimedToken> word = span.of(std::span(tokens));
    std::optional<Segment> part =
        writer_.write({.tokens = {word.begin(), word.end()}, .scores = scores});
    if (part) parts.push_back(std::move(*part));
  }
  label(parts);
  for (Segment& part : parts) {
    spoke_ = true;
    if (!scores.language.empty()) update_.language = scores.language;
    if (segment_ && (segment_->speaker != part.speaker || segment_->scores.model != scores.model ||
                     part.text.starts_with('\n'))) {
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
    const bool awaits_mark = &part == &parts.back() && dictation_ && dictation_->holds_mark();
    if (!awaits_mark &&
        (ends_sentence(segment.text) || segment.end - segment.start > kWindowSeconds))
      end_segment();
  }
}

// In the update it is a word of its own, since the word that it follows is confirmed already.
void UpdateWriter::add_ending(std::span<const TimedToken> ending) {
  if (ending.empty() || !segment_ || !segment_->words) return;
  const std::string text = tokenizer_.decode(token_ids(ending));
  if (update_.confirmed.empty()) {
    update_.confirmed.push_back({"", segment_->end, segment_->end, 1, segment_->speaker});
  }
  update_.confirmed.back().text += text;
  segment_->words->back().text += text;
  segment_->text += text;
  for (const TimedToken& token : ending) segment_->tokens.push_back(token.id % Tokenizer::kSecond);
  end_segment();
}

void UpdateWriter::release_mark() {
  if (dictation_) add_ending(dictation_->release_mark());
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
  if (!dictation_ || !dictation_->holds_mark()) end_segment();
  update_.utterance_ended |= std::exchange(spoke_, false);
}

void UpdateWriter::drop(std::span<const DroppedRange> ranges) {
  std::ranges::copy(ranges, std::back_inserter(update_.dropped));
}

Update UpdateWriter::take(std::span<const LiveWord> hypothesis, const Language* language) {
  std::vector<TimedToken> tokens = language ? tokens_of(hypothesis) : std::vector<TimedToken>();
  const std::string code = language ? language->code : "";
  // Copies, since tentative words must change nothing that follows.
  if (dictation_) {
    DictationWriter trial(*dictation_);
    auto [ending, written] = trial.write(std::move(tokens), code);
    tokens = std::move(ending);
    std::ranges::copy(written, std::back_inserter(tokens));
    std::ranges::copy(trial.release_mark(), std::back_inserter(tokens));
  } else {
    respelling_.apply(tokens, code);
  }
  std::optional<Segment> part = SegmentWriter(writer_).write({.tokens = tokens});
  if (part && part->words) update_.hypothesis = std::move(*part->words);
  return std::exchange(update_, {});
}

}  // namespace harken
