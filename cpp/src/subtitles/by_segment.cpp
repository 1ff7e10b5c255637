#include "subtitles/by_segment.h"

#include <algorithm>
#include <array>
#include <limits>
#include <tuple>

#include "base/error.h"
#include "subtitles/pieces.h"
#include "subtitles/unheard.h"
#include "text/utf8.h"

namespace harken {
namespace {

using Words = std::span<const Word>;

// Text should not be on screen long before it is spoken.
constexpr double kMaxPause = 1.5;

// Fills each line before starting the next.
std::vector<std::string> wrap(Words words, int width) {
  std::vector<std::string> lines;
  for (const Word& word : words) {
    if (lines.empty() || display_width(trimmed(lines.back() + word.text)) > width) {
      lines.emplace_back();
    }
    lines.back() += word.text;
  }
  for (std::string& line : lines) line = trimmed(line);
  return lines;
}

// The same number of lines, as narrow as they can be.
std::vector<std::string> wrap_evenly(Words words, int width) {
  const size_t count = wrap(words, width).size();
  for (int step = width / 2; count > 1 && step > 0; step /= 2) {
    while (width > step && wrap(words, width - step).size() == count) width -= step;
  }
  return wrap(words, width);
}

bool fits(Words words, const CueLimits& limits) {
  if (words.size() == 1) return true;
  if (words.back().start - words[words.size() - 2].end > kMaxPause) return false;
  if (limits.duration && words.back().end - words.front().start > *limits.duration) return false;
  return !limits.line_width || !limits.line_count ||
         std::ssize(wrap(words, *limits.line_width)) <= *limits.line_count;
}

bool is_natural_break(const Word& word, const Word& next) {
  const auto ends_with = [&word](std::string_view mark) { return word.text.ends_with(mark); };
  return next.start - word.end > 0.25 ||
         std::ranges::any_of(std::initializer_list<std::string_view>{".", ",", "?", "!", ";", ":",
                                                                     "。", "、", "，", "？", "！"},
                             ends_with);
}

// Where each cue ends. Each cue costs far more than uneven lengths or bad breaks do, so the number
// of cues is minimal.
std::vector<size_t> cheapest_breaks(Words words, const CueLimits& limits) {
  const auto size = static_cast<double>(words.size());
  std::vector<double> cost(words.size() + 1, std::numeric_limits<double>::infinity());
  std::vector<size_t> previous(words.size() + 1);
  cost[0] = 0;
  for (size_t first = 0; first < words.size(); ++first) {
    for (size_t end = first + 1;
         end <= words.size() && fits(words.subspan(first, end - first), limits); ++end) {
      const double share = static_cast<double>(end - first) / size;
      const bool natural = end == words.size() || is_natural_break(words[end - 1], words[end]);
      const double total = cost[first] + 100 + share * share + (natural ? 0 : 0.15);
      if (total < cost[end]) std::tie(cost[end], previous[end]) = std::pair(total, first);
    }
  }
  std::vector<size_t> ends;
  for (size_t end = words.size(); end > 0; end = previous[end]) ends.insert(ends.begin(), end);
  return ends;
}

std::vector<Word> spread_words(const Segment& segment) {
  std::vector<Word> words;
  for (const Piece& piece : cut_pieces(std::array{&segment}, {})) {
    words.push_back({piece.text, piece.time.start, piece.time.end});
  }
  return words;
}

}  // namespace

std::vector<Cue> cut_by_segment(std::span<const Segment> segments, const CueLimits& limits) {
  std::vector<Cue> cues;
  for (const Segment& segment : segments) {
    const std::string speaker = segment.speaker ? segment.speaker->name : "";
    if (!limits.line_width && !limits.duration) {
      cues.push_back({segment.start, segment.end,
                      segment.lines.empty() ? std::vector{trimmed(segment.text)} : segment.lines,
                      speaker});
      continue;
    }
    if (!segment.words) throw Error(ErrorKind::option, "limits on subtitles need word_timestamps");
    const std::vector<Word> all = has_timed_words(segment) ? *segment.words : spread_words(segment);
    size_t first = 0;
    for (const size_t end : cheapest_breaks(all, limits)) {
      const Words words = Words(all).subspan(first, end - first);
      cues.push_back({words.front().start, words.back().end,
                      wrap_evenly(words, limits.line_width.value_or(INT32_MAX)), speaker});
      first = end;
    }
  }
  return cues;
}

}  // namespace harken
