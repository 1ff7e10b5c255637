#pragma once

// What callers receive. Times are seconds on the recording's clock, and all text is valid UTF-8.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time_span.h"
#include "speakers/speaker.h"

namespace harken {

struct Word {
  std::string text;
  double start = 0;
  double end = 0;
  double probability = 0;
  std::optional<Speaker> speaker;
  bool heard = true;  // false for a word of an aligned text that the recording lacks
};

// How the window that holds a segment was decoded.
struct WindowScores {
  int64_t seek = 0;  // the window's start, in 10 ms frames
  double temperature = 0;
  double avg_logprob = 0;
  double compression_ratio = 0;
  double no_speech_prob = 0;
  std::string language;
  std::string model;  // the name of the one that wrote the text
};

struct Segment {
  int id = 0;
  double start = 0;
  double end = 0;
  std::string text;
  std::vector<int> tokens;  // with the timestamp tokens round the text
  WindowScores scores;
  std::optional<std::vector<Word>> words;
  std::optional<Speaker> speaker;
  std::vector<std::string> lines;        // if it is a cue of a subtitle file
  std::optional<bool> starts_paragraph;  // if a person has decided that
};

struct DroppedRange {
  double start = 0;
  double end = 0;
  std::string reason;
  std::string option;  // one that would keep the text if it were null; empty if there was no text
  std::optional<int> channel;
};

// Follows a recording's last segment.
struct Summary {
  std::optional<std::string> language;
  std::optional<double> language_probability;
  double duration = 0;
  std::vector<std::string> warnings;
  std::vector<DroppedRange> dropped;
  std::vector<SpeakerTurn> turns;
};

struct Transcript {
  std::vector<Segment> segments;
  Summary summary;
};

// Of words or segments.
template <class Items>
std::string text_of(const Items& items) {
  std::string text;
  for (const auto& item : items) text += item.text;
  return text;
}

// Finds the language in which most of a transcript is written.
class WrittenLanguages {
 public:
  void add(const Segment& segment);
  // Empty if no segment had one.
  std::string most() const;

 private:
  std::map<std::string, double> seconds_;
};

// One transcript from those of a recording's consecutive time ranges.
Transcript join(std::vector<Transcript> parts);

}  // namespace harken
