#include "jobs/align/copied_times.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "recognition/segments.h"
#include "text/words.h"

namespace harken {
namespace {

// Between two words that agree, this many of either text may be misheard, or be a written number.
constexpr size_t kMostMisheard = 3;
// How many times longer or shorter than their speech such words may be expected to take.
constexpr double kMostPaceFactor = 4;

struct HeardLetter {
  size_t word;
  const TokenSegment* sentence;
  TimeSpan time;
  float probability;
};

// A word of the script, and the transcript's letters that stand for it.
struct Pairing {
  size_t word;
  size_t first;
  size_t end;
  size_t same = 0;
};

bool is_seldom_spoken(const ScriptWord& word) { return word.is_label || word.note != 0; }

// The words of which most letters were heard.
std::vector<Pairing> find_agreeing(std::span<const Match> matches, const Script& script) {
  std::vector<Pairing> pairings;
  for (const Match& match : matches) {
    for (const auto& [letter, word] : match.same_letters) {
      if (pairings.empty() || pairings.back().word != word) pairings.push_back({word, letter, 0});
      pairings.back().end = letter + 1;
      ++pairings.back().same;
    }
  }
  std::erase_if(pairings, [&](const Pairing& pairing) {
    const ScriptWord& word = script.words[pairing.word];
    return 4 * pairing.same <= (is_seldom_spoken(word) ? 3 : 2) * word.letters;
  });
  return pairings;
}

// Each takes the rest of the transcript's words that it touches, unless its neighbour has that.
void widen_to_words(std::span<Pairing> pairings, std::span<const HeardLetter> letters) {
  size_t taken = 0;
  for (size_t i = 0; i < pairings.size(); ++i) {
    auto& [word, first, end, same] = pairings[i];
    const size_t next = i + 1 < pairings.size() ? pairings[i + 1].first : letters.size();
    while (first > taken && letters[first - 1].word == letters[first].word) --first;
    while (end < next && letters[end].word == letters[end - 1].word) ++end;
    taken = end;
  }
}

// Spreads the `written` words over the letters, if they could be those.
bool place_misheard(const Script& script, WordRange written, std::span<const HeardLetter> letters,
                    std::vector<Placement>& placements) {
  constexpr size_t kLongestNumber = 8;  // in words
  if (letters.empty() || written.end <= written.first) return false;
  const size_t count = written.end - written.first;
  const size_t said = letters.back().word + 1 - letters.front().word;
  if (std::max(count, said) > kLongestNumber || std::min(count, said) > kMostMisheard) return false;
  const auto seconds_of = [&](size_t word) {
    return is_seldom_spoken(script.words[word]) ? 0 : speaking_time(script.words[word].text);
  };
  double expected = 0;
  for (size_t word = written.first; word < written.end; ++word) expected += seconds_of(word);
  double clock = letters.front().time.start;
  const double pace = (letters.back().time.end - clock) / std::max(expected, 1e-3);
  if (pace > kMostPaceFactor || pace < 1 / kMostPaceFactor) return false;
  for (size_t word = written.first; word < written.end; ++word) {
    const double start = std::exchange(clock, clock + pace * seconds_of(word));
    if (clock > start) placements.push_back({word, {start, clock}, 0});
  }
  return true;
}

// For what lies between two words that agree, at the letters from `first` up to `end`. Beside a cut
// or an ad-lib, only the rest of those two words' sentences can be placed.
void place_between(const Script& script, WordRange written, std::span<const HeardLetter> letters,
                   size_t first, size_t end, std::vector<Placement>& placements) {
  const auto part = [&](size_t from, size_t to) { return letters.first(to).subspan(from); };
  if (written.end <= written.first || place_misheard(script, written, part(first, end), placements))
    return;
  const auto goes_on = [&](size_t word) {
    return word < script.words.size() && script.words[word].boundary == Boundary::none;
  };
  const auto is_within_sentence = [&](size_t letter) {
    return letter > 0 && letter < letters.size() &&
           letters[letter].sentence == letters[letter - 1].sentence;
  };
  WordRange head{written.first, written.first};
  size_t head_end = first;
  while (head.end < written.end && goes_on(head.end)) ++head.end;
  while (head_end < end && is_within_sentence(head_end)) ++head_end;
  place_misheard(script, head, part(first, head_end), placements);

  WordRange tail{written.end, written.end};
  size_t tail_first = end;
  while (tail.first > head.end && goes_on(tail.first)) --tail.first;
  while (tail_first > head_end && is_within_sentence(tail_first)) --tail_first;
  place_misheard(script, tail, part(tail_first, end), placements);
}

}  // namespace

std::vector<Placement> copy_times(const Tokenizer& tokenizer, std::span<const TokenSegment> heard,
                                  const Script& script, ScriptMatcher& matcher, size_t expected) {
  std::vector<std::u32string> spellings;
  std::vector<HeardLetter> all;
  SegmentWriter writer(tokenizer, true);
  for (const TokenSegment& tokens : heard) {
    const std::vector<Word> words =
        writer.write(tokens).value_or(Segment()).words.value_or(std::vector<Word>());
    for (const Word& word : words) {
      const size_t count = spellings.emplace_back(spelling(word.text)).size();
      const auto at = [&](size_t letter) {
        return std::lerp(word.start, word.end, static_cast<double>(letter) / count);
      };
      for (size_t i = 0; i < count; ++i)
        all.push_back(
            {spellings.size(), &tokens, {at(i), at(i + 1)}, static_cast<float>(word.probability)});
    }
  }
  const std::span<const HeardLetter> letters = all;
  if (letters.empty()) return {};
  std::vector<Pairing> pairings = find_agreeing(matcher.find(spellings, expected), script);
  if (pairings.empty()) return {};
  widen_to_words(pairings, letters);

  std::vector<Placement> placements;
  size_t taken = 0;
  for (const auto& [word, first, end, same] : pairings) {
    place_between(script, {expected, word}, letters, taken, first, placements);
    const float share = static_cast<float>(same) / script.words[word].letters;
    placements.push_back({word,
                          {letters[first].time.start, letters[end - 1].time.end},
                          share * letters[first].probability});
    taken = end;
    expected = word + 1;
  }
  const size_t left = letters.back().word - letters[taken - 1].word;
  place_between(script, {expected, std::min(expected + left, script.words.size())}, letters, taken,
                letters.size(), placements);
  return placements;
}

}  // namespace harken
