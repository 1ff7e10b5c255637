#include "jobs/align/assembly.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "jobs/align/word_times.h"
#include "text/brackets.h"
#include "text/unicode.h"
#include "text/words.h"

namespace harken {
namespace {

bool is_timed(const Word& word) { return word.heard || word.end > word.start; }

// Whether a run of untimed words is a segment of its own. One or two words within a sentence stay
// in it, and so does a note in brackets, which may carry the sentence's punctuation.
bool stands_alone(const Script& script, size_t first, size_t end) {
  constexpr ptrdiff_t kShortestPassage = 3;
  const auto run = std::span(script.words).first(end).subspan(first);
  const bool ends_line = end == script.words.size() || script.words[end].boundary >= Boundary::line;
  const bool is_lone_note = run.front().note != 0 && run.front().boundary != Boundary::none &&
                            end_of_brackets(run.back().text) == run.back().text.size();
  return std::ranges::count(run, size_t{0}, &ScriptWord::note) >= kShortestPassage ||
         std::ranges::any_of(run, &ScriptWord::is_label) || is_lone_note ||
         (run.front().boundary >= Boundary::line && ends_line);
}

// The words at which segments begin, round those that stand alone.
std::set<size_t> find_unheard_edges(const Script& script, std::span<const Word> words) {
  std::set<size_t> edges;
  for (size_t first = 0, end = 0; first < words.size(); first = end + 1) {
    for (end = first; end < words.size() && !is_timed(words[end]);) ++end;
    if (end > first && stands_alone(script, first, end)) edges.insert({first, end});
  }
  return edges;
}

// For a text without punctuation: the longer a segment is, the shorter the pause that ends it.
bool is_cut_by_pause(const Segment& segment, const Word& next) {
  const double seconds = segment.end - segment.start;
  return next.heard && seconds > 0 && next.start - segment.end >= 1.5 - seconds / 12;
}

}  // namespace

std::vector<Placement> keep_in_order(std::span<const Placement> placements) {
  constexpr float kLeastWeight = 0.2F;
  // For each last word, the heaviest chain that ends with it. The weights rise with the words.
  struct Chain {
    double weight;
    size_t last;
  };
  std::map<size_t, Chain> chains;
  std::vector<std::optional<size_t>> previous(placements.size());
  for (size_t i = 0; i < placements.size(); ++i) {
    auto later = chains.lower_bound(placements[i].word);
    double weight = kLeastWeight + placements[i].probability;
    if (later != chains.begin()) {
      weight += std::prev(later)->second.weight;
      previous[i] = std::prev(later)->second.last;
    }
    while (later != chains.end() && later->second.weight < weight) later = chains.erase(later);
    chains.try_emplace(placements[i].word, Chain{weight, i});
  }
  std::vector<Placement> kept;
  if (chains.empty()) return kept;
  for (std::optional i = chains.rbegin()->second.last; i; i = previous[*i])
    kept.push_back(placements[*i]);
  std::ranges::reverse(kept);
  return kept;
}

std::vector<Segment> assemble_segments(const Tokenizer* tokenizer, const Script& script,
                                       std::span<const Placement> placements,
                                       std::span<const DroppedRange> unwritten, bool by_paragraph) {
  std::vector<Word> words = time_words(script, placements, unwritten);
  const std::set<size_t> edges = find_unheard_edges(script, words);
  const bool has_paragraphs = !by_paragraph && std::ranges::count(script.words, Boundary::paragraph,
                                                                  &ScriptWord::boundary) > 1;
  std::vector<Segment> segments;
  for (size_t i = 0; i < words.size(); ++i) {
    const Boundary boundary = script.words[i].boundary;
    const bool ends = i > 0 && (boundary == Boundary::sentence ||
                                ends_sentence(segments.back().text, words[i].text) ||
                                edges.contains(i) || is_cut_by_pause(segments.back(), words[i]));
    if (boundary == Boundary::paragraph || (ends && !by_paragraph)) {
      segments.push_back({.id = static_cast<int>(segments.size()), .start = words[i].start});
      // A line break may be either.
      if (has_paragraphs && boundary != Boundary::line)
        segments.back().starts_paragraph = boundary == Boundary::paragraph;
    }
    Segment& segment = segments.back();
    segment.end = words[i].end;
    segment.text += words[i].text;
    (segment.words ? *segment.words : segment.words.emplace()).push_back(words[i]);
  }
  if (tokenizer) {
    for (Segment& segment : segments) segment.tokens = tokenizer->encode(segment.text);
  }
  return segments;
}

std::vector<std::string> report_unheard(const Script& script,
                                        std::span<const Placement> placements) {
  constexpr size_t kMostWarnings = 50;
  constexpr size_t kWordsQuoted = 8;
  std::vector<std::string> warnings;
  size_t unlisted = 0;
  for (size_t i = 0, first = 0; i <= placements.size(); ++i) {
    const size_t end = i < placements.size() ? placements[i].word : script.words.size();
    const auto run = std::span(script.words).first(end).subspan(std::exchange(first, end + 1));
    const size_t count = run.size() - std::ranges::count(run, 0, &ScriptWord::letters);
    if (count == 0) continue;
    if (warnings.size() == kMostWarnings) {
      unlisted += count;
      continue;
    }
    std::string quoted;
    for (const ScriptWord& word : run.first(std::min(run.size(), kWordsQuoted)))
      quoted += word.text;
    const std::string more =
        run.size() > kWordsQuoted ? " ... (" + std::to_string(count) + " words)" : "";
    warnings.push_back("not heard, from line " + std::to_string(run.front().line) + ": " +
                       trimmed(quoted) + more);
  }
  if (unlisted > 0) warnings.push_back(std::to_string(unlisted) + " more words were not heard");
  return warnings;
}

std::vector<DroppedRange> report_unwritten(std::span<const TimeSpan> speech,
                                           std::span<const Placement> placements) {
  constexpr double kLeastSeconds = 0.7;
  std::vector<DroppedRange> ranges;
  auto next = speech.begin();
  for (size_t i = 0; i <= placements.size(); ++i) {
    const double from = i > 0 ? placements[i - 1].time.end : 0;
    const double to = i < placements.size() ? placements[i].time.start : HUGE_VAL;
    while (next != speech.end() && next->end <= from) ++next;
    DroppedRange range{.reason = "the text lacks this speech"};
    double seconds = 0;
    for (auto span = next; span != speech.end() && span->start < to; ++span) {
      if (seconds == 0) range.start = std::max(span->start, from);
      range.end = std::min(span->end, to);
      seconds += range.end - std::max(span->start, from);
    }
    if (seconds >= kLeastSeconds) ranges.push_back(std::move(range));
  }
  return ranges;
}

}  // namespace harken
