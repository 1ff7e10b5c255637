#include "jobs/align/matching.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>

namespace harken {
namespace {

// In letters, round the expected word.
constexpr size_t kLookBack = 300;
constexpr size_t kLookAhead = 2000;

// Unrelated text loses at these rates, and a transcript with half its letters wrong still gains.
constexpr float kSameLetter = 2;
constexpr float kWrongLetter = -1.5F;
constexpr float kSkip = -8;
constexpr float kSkipWithinSentence = -3;  // for each end of a skip in the script
// Among repeats of a passage, this picks the nearest.
constexpr float kSkippedLetter = -0.002F;
constexpr float kImpossible = -1e9;

// The hash of the letters that begin `text`, or 0 if it is too short. Two ideographs tell about as
// much as six letters do.
uint32_t hash_of_run(std::u32string_view text) {
  constexpr char32_t kFirstIdeograph = 0x3400;
  const size_t length = !text.empty() && text.front() >= kFirstIdeograph ? 3 : 6;
  if (text.size() < length) return 0;
  return static_cast<uint32_t>(std::hash<std::u32string_view>()(text.substr(0, length))) | 1;
}

// One text's letters, and the places between them: one more than the letters.
struct Letters {
  std::u32string text;
  std::vector<size_t> word;      // the one that begins at each place, or that it is in
  std::vector<float> skip_cost;  // added for a skip that starts or ends there

  void add(size_t index, std::u32string_view letters, float cost) {
    if (letters.empty()) return;
    text += letters;
    word.resize(text.size(), index);
    skip_cost.push_back(cost);
    skip_cost.resize(text.size(), kImpossible);
  }
  void close(size_t end) {
    word.push_back(end);
    skip_cost.push_back(0);
  }
  // The words that have letters between two places.
  WordRange between(size_t first, size_t end) const { return {word[first], word[end - 1] + 1}; }
};

// Gotoh's alignment of two texts, in which either may skip any number of whole words at one cost.
class Comparison {
 public:
  // `start_cost` is for starting at a place in `written`. Where it ends is free.
  Comparison(const Letters& heard, const Letters& written,
             const std::function<float(size_t)>& start_cost)
      : heard_(heard),
        written_(written),
        columns_(written.text.size() + 1),
        moves_((heard.text.size() + 1) * columns_) {
    std::vector<float> above(columns_);
    std::vector<float> row(columns_);
    std::vector<float> skipping_heard(columns_, kImpossible);
    for (size_t j = 0; j < columns_; ++j) row[j] = start_cost(j);
    for (size_t i = 1; i <= heard.text.size(); ++i) {
      above.swap(row);
      float skipping_written = kImpossible;
      for (size_t j = 0; j < columns_; ++j) {
        Moves& moves = moves_[i * columns_ + j];
        moves.opens_heard =
            keep_better(skipping_heard[j], above[j] + kSkip + heard.skip_cost[i - 1]);
        std::array<float, kWays> ways{kImpossible, above[j] + kWrongLetter, kImpossible,
                                      skipping_heard[j] + heard.skip_cost[i], kImpossible};
        if (j > 0) {
          skipping_written += kSkippedLetter;
          moves.opens_written =
              keep_better(skipping_written, row[j - 1] + kSkip + written.skip_cost[j - 1]);
          ways[kBoth] = above[j - 1] +
                        (heard.text[i - 1] == written.text[j - 1] ? kSameLetter : kWrongLetter);
          ways[kWrittenLetter] = row[j - 1] + kWrongLetter;
          ways[kWrittenSkip] = skipping_written + written.skip_cost[j];
        }
        moves.way = static_cast<Way>(std::ranges::max_element(ways) - ways.begin());
        row[j] = ways[moves.way];
      }
    }
    last_column_ = std::ranges::max_element(row) - row.begin();
  }

  std::vector<Match> matches() const {
    std::vector<Match> found;
    for (size_t i = heard_.text.size(), j = last_column_; i > 0;) {
      const size_t last_i = i;
      const size_t last_j = j;
      std::vector<std::pair<size_t, size_t>> same;
      for (Way way{}; i > 0 && (way = at(i, j).way) < kHeardSkip;) {
        if (way == kBoth && heard_.text[i - 1] == written_.text[j - 1])
          same.emplace_back(i - 1, written_.word[j - 1]);
        i -= way != kWrittenLetter ? 1 : 0;
        j -= way != kHeardLetter ? 1 : 0;
      }
      if (i < last_i && j < last_j)
        found.push_back(
            {heard_.between(i, last_i), written_.between(j, last_j), {same.rbegin(), same.rend()}});
      if (i > 0 && at(i, j).way == kHeardSkip) {
        while (!at(i--, j).opens_heard) continue;
      } else if (i > 0) {
        while (!at(i, j--).opens_written) continue;
      }
    }
    std::ranges::reverse(found);
    return found;
  }

 private:
  enum Way : uint8_t { kBoth, kHeardLetter, kWrittenLetter, kHeardSkip, kWrittenSkip, kWays };

  // How a cell was reached, and whether each kind of skip through it begins with its letter.
  struct Moves {
    Way way = kBoth;
    bool opens_heard = false;
    bool opens_written = false;
  };

  static bool keep_better(float& best, float other) {
    best = std::max(best, other);
    return best == other;
  }
  const Moves& at(size_t i, size_t j) const { return moves_[i * columns_ + j]; }

  const Letters& heard_;
  const Letters& written_;
  size_t columns_;
  std::vector<Moves> moves_;
  size_t last_column_ = 0;
};

}  // namespace

size_t ScriptMatcher::word_at(size_t letter) const {
  return std::ranges::lower_bound(script_.words, letter, {}, &ScriptWord::first_letter) -
         script_.words.begin();
}

// The words round the expected one, and the passage elsewhere that shares most runs of letters.
std::vector<WordRange> ScriptMatcher::regions(const std::u32string& heard, size_t expected) {
  constexpr size_t kPassage = 256;
  constexpr ptrdiff_t kCommonRun = 20;
  constexpr float kLeastVotes = 6;
  const std::u32string_view letters = script_.letters;
  if (index_.empty()) {
    for (size_t i = 0; i < letters.size(); ++i)
      index_.emplace_back(hash_of_run(letters.substr(i)), i);
    std::ranges::sort(index_);
  }
  const size_t here =
      expected < script_.words.size() ? script_.words[expected].first_letter : letters.size();
  const size_t first = here - std::min(here, kLookBack);
  const size_t end = here + kLookAhead;
  const WordRange near{word_at(first), word_at(end)};

  std::map<size_t, float> votes;
  for (size_t i = 0; i < heard.size(); ++i) {
    const uint32_t hash = hash_of_run(std::u32string_view(heard).substr(i));
    const auto hits =
        std::ranges::equal_range(index_, hash, {}, [](const auto& entry) { return entry.first; });
    if (hash == 0 || std::ssize(hits) > kCommonRun) continue;
    for (const auto& [same, place] : hits) {
      if (place < first || place >= end) votes[place / kPassage] += 1.0F / hits.size();
    }
  }
  const auto best =
      std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  if (best == votes.end() || best->second < kLeastVotes) return {near};
  const size_t place = best->first * kPassage;
  const WordRange far{word_at(place - std::min(place, heard.size())),
                      word_at(place + kPassage + heard.size())};
  if (far.end < near.first) return {far, near};
  if (far.first > near.end) return {near, far};
  return {{std::min(far.first, near.first), std::max(far.end, near.end)}};
}

std::vector<Match> ScriptMatcher::find(std::span<const std::u32string> heard, size_t expected) {
  Letters said;
  for (size_t i = 0; i < heard.size(); ++i) said.add(i, heard[i], 0);
  said.close(heard.size());

  Letters written;
  size_t expected_place = 0;
  const std::vector<WordRange> ranges = regions(said.text, expected);
  for (const WordRange range : ranges) {
    for (size_t i = range.first; i < range.end; ++i) {
      const ScriptWord& word = script_.words[i];
      written.add(i, std::u32string_view(script_.letters).substr(word.first_letter, word.letters),
                  word.boundary == Boundary::none ? kSkipWithinSentence : 0);
      if (i < expected) expected_place = written.text.size();
    }
    // No match may run on from one region into the next.
    constexpr size_t kSeparator = 100;
    written.add(range.end - 1, std::u32string(kSeparator, U'\0'), 0);
  }
  written.close(ranges.back().end);

  const auto start_cost = [&](size_t place) {
    const auto distance =
        static_cast<float>(std::abs(static_cast<ptrdiff_t>(place - expected_place)));
    return place == expected_place ? 0
                                   : kSkip + written.skip_cost[place] + kSkippedLetter * distance;
  };
  return Comparison(said, written, start_cost).matches();
}

}  // namespace harken
