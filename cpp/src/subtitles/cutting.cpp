#include "subtitles/cutting.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "subtitles/breaking.h"
#include "subtitles/files.h"
#include "subtitles/timing.h"
#include "transcript/unheard.h"

namespace harken {
namespace {

// Such as [music]. Merged with speech, it would put that on screen early.
bool is_unspoken_cue(const Segment& segment) {
  return !segment.lines.empty() && segment.words && !has_timed_words(segment);
}

std::string label_of(const Segment& segment, const CueLimits& limits) {
  if (!segment.speaker || !limits.is_for_reading() || limits.labels == "none") return "";
  if (limits.labels == "dashes") return "-";
  return std::string("[").append(one_line(segment.speaker->name)).append("]:");
}

std::vector<Cue> cut_turns(std::span<const Segment> segments, const CueLimits& limits,
                           const WordFinder& find_words) {
  std::vector<Cue> cues;
  std::vector<const Segment*> turn;
  bool is_new_speaker = true;
  for (size_t i = 0; i < segments.size(); ++i) {
    const Segment& segment = *turn.emplace_back(&segments[i]);
    const Segment* next = i + 1 < segments.size() ? &segments[i + 1] : nullptr;
    const bool speaker_goes_on = next && next->speaker == segment.speaker;
    if (speaker_goes_on && limits.is_for_reading() &&
        next->scores.language == segment.scores.language && !is_unspoken_cue(segment) &&
        !is_unspoken_cue(*next)) {
      continue;
    }
    const std::string label = is_new_speaker ? label_of(segment, limits) : "";
    for (Cue& cue :
         break_turn(cut_pieces(turn, find_words), label, next ? next->start : HUGE_VAL, limits)) {
      cue.speaker = segment.speaker ? segment.speaker->name : "";
      cue.is_labelled = limits.is_for_reading();
      cues.push_back(std::move(cue));
    }
    is_new_speaker = !speaker_goes_on;
    turn.clear();
  }
  if (limits.is_for_reading()) fit_times(cues, limits);
  return cues;
}

// Channels may overlap, and only one cue shows at a time. A segment is cut where another starts
// within it, so that the other need not wait for its end.
std::vector<Segment> without_overlap(std::vector<Segment> segments) {
  std::vector<double> starts(segments.size());
  std::ranges::transform(segments, starts.begin(), &Segment::start);
  std::ranges::sort(starts);
  std::vector<Segment> parts;
  for (Segment& segment : segments) {
    std::vector<Word> words =
        std::exchange(segment.words, std::nullopt).value_or(std::vector<Word>());
    parts.push_back(segment);
    for (Word& word : words) {
      const auto other = std::ranges::upper_bound(starts, parts.back().start);
      if (parts.back().words && other != starts.end() && *other < word.start) {
        parts.push_back(segment);
        parts.back().start = word.start;
      }
      Segment& part = parts.back();
      (part.words ? *part.words : part.words.emplace()).push_back(std::move(word));
    }
  }
  std::ranges::stable_sort(parts, {}, &Segment::start);
  return parts;
}

}  // namespace

Subtitles cut_cues(std::span<const Segment> segments, const Options& options,
                   const WordFinder& find_words) {
  std::vector<Segment> shown = without_unheard(segments);
  WrittenLanguages written;
  for (const Segment& segment : shown) written.add(segment);
  const CueLimits limits = cue_limits(options, written.most());
  if (limits == CueLimits()) {
    Subtitles whole;
    for (const Segment& segment : shown) {
      whole.cues.push_back(
          {segment.start, segment.end,
           segment.lines.empty() ? std::vector{trimmed(segment.text)} : segment.lines,
           segment.speaker ? segment.speaker->name : ""});
    }
    return whole;
  }

  const auto check = [](double start, double end) {
    if (!std::isfinite(end - start))
      throw Error(ErrorKind::option, "a subtitle's time is out of range");
  };
  for (const Segment& segment : shown) {
    check(segment.start, segment.end);
    for (const Word& word : segment.words.value_or(std::vector<Word>()))
      check(word.start, word.end);
  }
  if (limits.is_for_reading()) shown = without_overlap(std::move(shown));
  Subtitles subtitles{cut_turns(shown, limits, find_words)};
  subtitles.warnings = report_excess(subtitles.cues, limits);
  return subtitles;
}

}  // namespace harken
