#include "c_api/records.h"

#include <algorithm>

#include "text/unicode.h"

namespace harken::c_api {
namespace {

// Whisper has a token for the byte 0, which would end a C string.
const char* c_text(std::string& text) {
  std::ranges::replace(text, '\0', ' ');
  return text.c_str();
}

int number_of(const std::optional<Speaker>& speaker) { return speaker ? speaker->number : -1; }
const char* name_of(std::optional<Speaker>& speaker) {
  return speaker ? c_text(speaker->name) : "";
}

// Returns the words' text.
std::string add_words(std::vector<Word>& words, List<HarkenWord>& list) {
  std::string text;
  for (Word& word : words) {
    list.add(HarkenWord{c_text(word.text), word.start, word.end, word.probability,
                        number_of(word.speaker), name_of(word.speaker), word.heard});
    text += word.text;
  }
  return text;
}

void add_dropped(const std::vector<DroppedRange>& ranges, List<HarkenDroppedRange>& list) {
  for (const DroppedRange& range : ranges) {
    list.add(HarkenDroppedRange{range.start, range.end, range.reason.c_str(),
                                range.channel.value_or(-1), range.option.c_str()});
  }
}

// A message may quote a path, which need not be UTF-8.
std::vector<const char*> c_messages(std::vector<std::string>& messages) {
  std::vector<const char*> pointers;
  pointers.reserve(messages.size());
  for (std::string& message : messages) {
    message = valid_utf8(message);
    pointers.push_back(c_text(message));
  }
  return pointers;
}

}  // namespace

SegmentRecord::SegmentRecord(Segment segment) : HarkenSegment{}, core_(std::move(segment)) {
  text = c_text(core_.text);
  start = core_.start;
  end = core_.end;
  id = core_.id;
  speaker = number_of(core_.speaker);
  speaker_name = name_of(core_.speaker);
  language = core_.scores.language.c_str();
  model = c_text(core_.scores.model);
  if (core_.words) add_words(*core_.words, words_);
  words_.show(words, word_count);
  tokens = core_.tokens.data();
  token_count = core_.tokens.size();
  temperature = core_.scores.temperature;
  avg_logprob = core_.scores.avg_logprob;
  compression_ratio = core_.scores.compression_ratio;
  no_speech_prob = core_.scores.no_speech_prob;
}

TranscriptRecord::TranscriptRecord(Transcript transcript) : HarkenTranscript{} {
  for (Segment& segment : transcript.segments) add(std::move(segment));
  finish(std::move(transcript.summary));
}

const HarkenSegment* TranscriptRecord::add(Segment segment) {
  const HarkenSegment* added = segments_.add(std::move(segment));
  text_ += added->text;
  return added;
}

void TranscriptRecord::finish(Summary summary) {
  summary_ = std::move(summary);
  text = text_.c_str();
  language = summary_.language ? summary_.language->c_str() : "";
  language_probability = summary_.language_probability.value_or(0);
  duration = summary_.duration;
  segments_.show(segments, segment_count);
  for (SpeakerTurn& turn : summary_.turns) {
    turns_.add(
        HarkenSpeakerTurn{turn.start, turn.end, turn.speaker.number, c_text(turn.speaker.name)});
  }
  turns_.show(turns, turn_count);
  add_dropped(summary_.dropped, dropped_);
  dropped_.show(dropped, dropped_count);
  warnings_ = c_messages(summary_.warnings);
  warnings = warnings_.data();
  warning_count = warnings_.size();
}

Transcript TranscriptRecord::core() const {
  Transcript transcript{.summary = summary_};
  for (const HarkenSegment* segment : std::span(segments, segment_count)) {
    transcript.segments.push_back(static_cast<const SegmentRecord*>(segment)->core());
  }
  return transcript;
}

UpdateRecord::UpdateRecord(Update update, std::vector<std::string> messages)
    : HarkenUpdate{}, core_(std::move(update)), messages_(std::move(messages)) {
  confirmed_ = add_words(core_.confirmed, words_);
  hypothesis_ = add_words(core_.hypothesis, hypothesis_words_);
  confirmed = confirmed_.c_str();
  hypothesis = hypothesis_.c_str();
  language = core_.language ? core_.language->c_str() : "";
  time = core_.time;
  lag = core_.lag;
  speech_since = core_.speech_since.value_or(-1);
  utterance_ended = core_.utterance_ended;
  words_.show(words, word_count);
  hypothesis_words_.show(hypothesis_words, hypothesis_word_count);
  for (Segment& segment : core_.segments) segments_.add(std::move(segment));
  segments_.show(segments, segment_count);
  add_dropped(core_.dropped, dropped_);
  dropped_.show(dropped, dropped_count);
  warnings_ = c_messages(messages_);
  warnings = warnings_.data();
  warning_count = warnings_.size();
}

InfoRecord::InfoRecord(const Manifest& manifest) : HarkenModelInfo{} {
  name = manifest.name.c_str();
  family = manifest.family.c_str();
  precision = manifest.precision.c_str();
  for (const Language& language : manifest.languages) languages_.push_back(language.code.c_str());
  languages = languages_.data();
  language_count = languages_.size();
  detects_language = manifest.detects_language;
  translates = manifest.translates;
}

LanguagesRecord::LanguagesRecord(std::vector<std::pair<std::string, double>> shares)
    : HarkenLanguages{}, shares_(std::move(shares)) {
  for (const auto& [code, share] : shares_) languages_.add(HarkenLanguage{code.c_str(), share});
  languages_.show(languages, language_count);
}

CuesRecord::CuesRecord(Subtitles subtitles) : HarkenCues{}, core_(std::move(subtitles)) {
  for (Cue& cue : core_.cues) {
    const std::vector<const char*>& lines = lines_.emplace_back(c_messages(cue.lines));
    cues_.add(HarkenCue{cue.start, cue.end, lines.data(), lines.size(), c_text(cue.speaker)});
  }
  cues_.show(cues, cue_count);
  warnings_ = c_messages(core_.warnings);
  warnings = warnings_.data();
  warning_count = warnings_.size();
}

ProfileRecord::ProfileRecord(Profile profile) : HarkenProfile{}, core_(std::move(profile)) {
  for (const Profile::Span& span : core_.spans) {
    spans_.add(HarkenSpan{span.name.c_str(), span.start, span.duration, span.thread, span.cpu,
                          span.call.c_str()});
  }
  spans_.show(spans, span_count);
  for (const auto& [name, value] : core_.counters) {
    counters_.add(HarkenCounter{name.c_str(), value});
  }
  counters_.show(counters, counter_count);
}

}  // namespace harken::c_api
