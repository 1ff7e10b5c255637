#include "jobs/align/assembly.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "text/utf8.h"
#include "text/words.h"

namespace harken {
namespace {

std::vector<Word> time_words(const Script& script, std::span<const Placement> placements) {
  std::vector<Word> words;
  words.reserve(script.words.size());
  double clock = 0;
  // Whole milliseconds, rounded down so that no time passes the end of the audio.
  const auto advance_to = [&clock](double time) {
    return clock = std::max(clock, std::floor(time * 1000 + 1e-6) / 1000);
  };
  auto next = placements.begin();
  for (const ScriptWord& written : script.words) {
    Word word{written.text};
    word.heard = next != placements.end() && next->word == words.size();
    // Unheard words stay with the sentence that they are in, or that they lead to.
    const bool leads = next != placements.end() &&
                       (word.heard || words.empty() || written.boundary != Boundary::none);
    word.end = word.start = leads ? advance_to(next->time.start) : clock;
    if (word.heard) {
      word.end = advance_to(next->time.end);
      word.probability = next++->probability;
    }
    words.push_back(std::move(word));
  }
  return words;
}

// Where segments begin round unheard words. One or two within a sentence stay in it.
std::vector<bool> find_unheard_edges(const Script& script, std::span<const Word> words) {
  constexpr size_t kShortestPassage = 3;
  std::vector<bool> edges(words.size() + 1);
  const auto starts_line = [&](size_t i) {
    return i == words.size() || script.words[i].boundary >= Boundary::line;
  };
  for (size_t first = 0, end = 0; first < words.size(); first = end + 1) {
    for (end = first; end < words.size() && !words[end].heard;) ++end;
    if (end == first) continue;
    edges[first] = edges[end] = end - first >= kShortestPassage ||
                                script.words[first].may_be_note ||
                                (starts_line(first) && starts_line(end));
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

std::vector<Segment> assemble_segments(const Tokenizer& tokenizer, const Script& script,
                                       std::span<const Placement> placements, bool by_paragraph) {
  std::vector<Word> words = time_words(script, placements);
  const std::vector<bool> edges = find_unheard_edges(script, words);
  std::vector<Segment> segments;
  for (size_t i = 0; i < words.size(); ++i) {
    const Boundary boundary = script.words[i].boundary;
    const bool ends =
        i > 0 && (boundary == Boundary::sentence || ends_sentence(words[i - 1].text) || edges[i] ||
                  is_cut_by_pause(segments.back(), words[i]));
    if (boundary == Boundary::paragraph || (ends && !by_paragraph)) {
      segments.push_back({.id = static_cast<int>(segments.size()), .start = words[i].start});
    }
    Segment& segment = segments.back();
    segment.end = words[i].end;
    segment.text += words[i].text;
    (segment.words ? *segment.words : segment.words.emplace()).push_back(words[i]);
  }
  for (Segment& segment : segments) segment.tokens = tokenizer.encode(segment.text);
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
