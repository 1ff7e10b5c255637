#include "subtitles/breaking.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "text/unicode.h"

namespace harken {
namespace {

constexpr float kUnreachable = std::numeric_limits<float>::infinity();
// In the units of Piece::break_cost.
constexpr float kCueCost = 1;
constexpr float kFewestCues = 1000;  // the cost of a cue where their number counts most
constexpr float kLineCost = 0.3F;
constexpr float kShareForLineBreak = 0.7F;
constexpr float kUnevenLines = 0.6F;
constexpr float kSentenceWithinLine = 1.1F;
constexpr float kSecondTooBrief = 12;
constexpr float kSecondTooFast = 1.5F;

// Text should not be on screen long before it is spoken.
constexpr double kLongestPause = 1.5;
constexpr size_t kMostPieces = 120;
constexpr int kMostLines = 6;

// The best ways to set the pieces from a first one in lines, as more pieces are added.
class Lines {
 public:
  Lines(std::span<const Piece> pieces, const CueLimits& limits)
      : pieces_(pieces),
        width_(limits.line_width.value_or(INT32_MAX)),
        count_(limits.line_width ? std::min(limits.line_count.value_or(kMostLines), kMostLines)
                                 : 1),
        steps_(count_ + 1) {
    steps_[0].cost = 0;
  }

  // Takes one more piece, and returns the cost of all so far. A lone piece may be too wide.
  float grow() {
    const size_t end = ++size_;
    steps_.resize((end + 1) * (count_ + 1));
    int width = 0;
    float sentences = 0;
    for (size_t first = end; first-- > 0;) {
      const Piece& piece = pieces_[first];
      width += piece.width;
      const int shown = width - (piece.has_space() ? 1 : 0);
      if (shown > width_ && first + 1 < end) break;
      const float fullness = static_cast<float>(shown) / static_cast<float>(width_);
      const float cost = sentences + kUnevenLines * fullness * fullness +
                         (first > 0 ? kLineCost + kShareForLineBreak * piece.break_cost : 0);
      for (int lines = 1; lines <= count_; ++lines) {
        const float total = at(first, lines - 1).cost + cost;
        if (total < at(end, lines).cost) at(end, lines) = {total, first};
      }
      sentences += piece.starts_sentence ? kSentenceWithinLine : 0;
    }
    return at(end, best_count()).cost;
  }

  // The pieces that begin each line.
  std::vector<size_t> starts() {
    std::vector<size_t> firsts(best_count());
    size_t end = size_;
    for (int line = best_count(); line > 0; --line) firsts[line - 1] = end = at(end, line).first;
    return firsts;
  }

 private:
  struct Step {
    float cost = kUnreachable;
    size_t first = 0;  // of the last line
  };

  Step& at(size_t end, int lines) { return steps_[end * (count_ + 1) + lines]; }
  int best_count() {
    int best = 1;
    for (int lines = 2; lines <= count_; ++lines) {
      if (at(size_, lines).cost < at(size_, best).cost) best = lines;
    }
    return best;
  }

  std::span<const Piece> pieces_;
  int width_;
  int count_;
  std::vector<Step> steps_;  // by the number of pieces, then of lines
  size_t size_ = 0;
};

float cost_of_haste(int characters, double seconds, const CueLimits& limits) {
  seconds = std::min(seconds - limits.min_gap.value_or(0), limits.duration.value_or(seconds));
  const double to_read = limits.reading_speed ? characters / *limits.reading_speed : 0;
  return static_cast<float>(kSecondTooBrief *
                                std::max(0.0, limits.min_duration.value_or(0) - seconds) +
                            kSecondTooFast * std::max(0.0, to_read - seconds));
}

// Where each cue ends.
std::vector<size_t> cheapest_ends(std::span<const Piece> pieces, double next_turn,
                                  const CueLimits& limits) {
  std::vector<double> costs(pieces.size() + 1, kUnreachable);
  std::vector<size_t> firsts(pieces.size() + 1);
  costs[0] = 0;
  for (size_t first = 0; first < pieces.size(); ++first) {
    Lines lines(pieces.subspan(first), limits);
    const double start = pieces[first].time.start;
    int characters = 0;
    for (size_t end = first + 1; end <= std::min(pieces.size(), first + kMostPieces); ++end) {
      const Piece& last = pieces[end - 1];
      const float layout = lines.grow();
      // Word times are rough, so a pause or a limit does not force a break within a word.
      const bool may_break = end > first + 1 && last.break_cost < kWithinWord;
      if (layout == kUnreachable ||
          (may_break && (last.time.start - pieces[end - 2].time.end > kLongestPause ||
                         last.time.end - start > limits.duration.value_or(HUGE_VAL)))) {
        break;
      }
      characters += last.characters;
      const double until =
          end < pieces.size() ? pieces[end].time.start : std::max(next_turn, last.time.end);
      const double total = costs[first] + (limits.is_for_reading() ? kCueCost : kFewestCues) +
                           pieces[first].break_cost + layout +
                           cost_of_haste(characters, until - start, limits);
      if (total < costs[end]) std::tie(costs[end], firsts[end]) = std::pair(total, first);
    }
  }
  std::vector<size_t> ends;
  for (size_t end = pieces.size(); end > 0; end = firsts[end]) ends.push_back(end);
  std::ranges::reverse(ends);
  return ends;
}

Cue set_cue(std::span<const Piece> pieces, const CueLimits& limits) {
  Lines lines(pieces, limits);
  for (size_t i = 0; i < pieces.size(); ++i) lines.grow();
  const std::vector<size_t> starts = lines.starts();
  Cue cue{.start = pieces.front().time.start, .end = pieces.back().time.end};
  for (size_t i = 0; i < pieces.size(); ++i) {
    const bool starts_line = std::ranges::count(starts, i) > 0;
    const std::string text = starts_line ? trimmed(pieces[i].text) : pieces[i].text;
    (starts_line ? cue.lines.emplace_back() : cue.lines.back()) += text;
    cue.pieces.push_back(
        {(starts_line && i > 0 ? "\n" : "") + text, pieces[i].time.start, pieces[i].time.end, 1});
  }
  return cue;
}

}  // namespace

std::vector<Cue> break_turn(std::vector<Piece> pieces, const std::string& label, double next_turn,
                            const CueLimits& limits) {
  if (pieces.empty()) return {};
  // With nothing to bound a cue, segments do. They merge only to be on screen for long enough.
  if (!limits.line_width && !limits.duration) {
    for (Piece& piece : pieces) {
      if (!piece.starts_segment) continue;
      piece.starts_sentence = true;
      piece.break_cost = 0;
    }
  }
  if (!label.empty()) {
    Piece& first = pieces.front();
    first = {" " + first.text, first.time, first.width + 1, first.characters + 1, kWithinPhrase};
    const Piece shown{
        label, {first.time.start, first.time.start}, display_width(label), count_characters(label)};
    pieces.insert(pieces.begin(), shown);
  }
  std::vector<Cue> cues;
  size_t first = 0;
  for (const size_t end : cheapest_ends(pieces, next_turn, limits)) {
    cues.push_back(set_cue(std::span(pieces).first(end).subspan(first), limits));
    first = end;
  }
  return cues;
}

}  // namespace harken
