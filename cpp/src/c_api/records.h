#pragma once

// The core's results as the structs of harken.h. Each class owns the memory that its C base struct
// points to.

#include <deque>
#include <string>
#include <vector>

#include "base/profiler.h"
#include "bundle/manifest.h"
#include "harken/harken.h"
#include "jobs/live/update.h"
#include "subtitles/cutting.h"
#include "transcript/transcript.h"

namespace harken::c_api {

// Items with stable addresses, and the array of pointers to them that C callers see.
template <class Public, class Item = Public>
class List {
 public:
  List() = default;
  List(const List&) = delete;
  List& operator=(const List&) = delete;

  template <class Source>
  const Public* add(Source&& source) {
    return pointers_.emplace_back(&items_.emplace_back(std::forward<Source>(source)));
  }
  void show(const Public* const*& list, size_t& count) const {
    list = pointers_.data();
    count = pointers_.size();
  }

 private:
  std::deque<Item> items_;
  std::vector<const Public*> pointers_;
};

class SegmentRecord : public HarkenSegment {
 public:
  explicit SegmentRecord(Segment segment);
  const Segment& core() const { return core_; }

 private:
  Segment core_;
  List<HarkenWord> words_;
};

using SegmentList = List<HarkenSegment, SegmentRecord>;

class TranscriptRecord : public HarkenTranscript {
 public:
  TranscriptRecord() : HarkenTranscript{} {}
  explicit TranscriptRecord(Transcript transcript);
  const HarkenSegment* add(Segment segment);
  void finish(Summary summary);
  Transcript core() const;

 private:
  std::string text_;
  Summary summary_;
  SegmentList segments_;
  List<HarkenSpeakerTurn> turns_;
  List<HarkenDroppedRange> dropped_;
  std::vector<const char*> warnings_;
};

class UpdateRecord : public HarkenUpdate {
 public:
  UpdateRecord(Update update, std::vector<std::string> messages);

 private:
  Update core_;
  std::string confirmed_;
  std::string hypothesis_;
  List<HarkenWord> words_;
  List<HarkenWord> hypothesis_words_;
  SegmentList segments_;
  List<HarkenDroppedRange> dropped_;
  std::vector<std::string> messages_;
  std::vector<const char*> warnings_;
};

class InfoRecord : public HarkenModelInfo {
 public:
  // It points into the manifest.
  explicit InfoRecord(const Manifest& manifest);

 private:
  std::vector<const char*> languages_;
};

class LanguagesRecord : public HarkenLanguages {
 public:
  explicit LanguagesRecord(std::vector<std::pair<std::string, double>> shares);

 private:
  std::vector<std::pair<std::string, double>> shares_;
  List<HarkenLanguage> languages_;
};

class CuesRecord : public HarkenCues {
 public:
  explicit CuesRecord(Subtitles subtitles);

 private:
  Subtitles core_;
  std::deque<std::vector<const char*>> lines_;
  List<HarkenCue> cues_;
  std::vector<const char*> warnings_;
};

class ProfileRecord : public HarkenProfile {
 public:
  explicit ProfileRecord(Profile profile);
  const Profile& core() const { return core_; }

 private:
  Profile core_;
  List<HarkenSpan> spans_;
  List<HarkenCounter> counters_;
};

}  // namespace harken::c_api
