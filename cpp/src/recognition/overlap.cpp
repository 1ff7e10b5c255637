#include "recognition/overlap.h"

#include <algorithm>
#include <cmath>

#include "audio/speech_map.h"
#include "text/unicode.h"
#include "text/words.h"

namespace harken {
namespace {

// In seconds. Without word times, tokens this far outside the overlap, or apart, may still be the
// same speech.
constexpr double kSlack = 3;
constexpr int kMinRun = 2;  // tokens; one may match by chance

// A window's tokens as one flat sequence.
struct TokenSequence {
  std::vector<TimedToken> tokens;
  std::vector<bool> starts_word;

  TokenSequence(const Tokenizer& tokenizer, const std::vector<TokenSegment>& segments) {
    for (const TokenSegment& segment : segments) {
      std::ranges::copy(segment.tokens, std::back_inserter(tokens));
    }
    starts_word.resize(tokens.size() + 1);
    starts_word.back() = true;
    for (const WordSpan& word : split_words(tokenizer, token_ids(tokens))) {
      starts_word[word.first] = true;
    }
  }

  int size() const { return static_cast<int>(tokens.size()); }

  int first_word_after(double time) const {
    int index = 0;
    while (index < size() && !(starts_word[index] && tokens[index].time.start >= time)) ++index;
    return index;
  }
};

struct Run {
  int earlier = 0;
  int later = 0;
  int length = 0;
  double score = 0;
};

Run longest_common_run(const TokenSequence& earlier, const TokenSequence& later, TimeSpan overlap) {
  Run best;
  const int later_end = later.first_word_after(overlap.end + kSlack);
  for (int i = earlier.first_word_after(overlap.start - kSlack); i < earlier.size(); ++i) {
    for (int j = 0; j < later_end; ++j) {
      const double apart = std::abs(earlier.tokens[i].time.start - later.tokens[j].time.start);
      int length = 0;
      while (apart <= kSlack && i + length < earlier.size() && j + length < later.size() &&
             earlier.tokens[i + length].id == later.tokens[j + length].id) {
        ++length;
      }
      // Among equal runs, as in repeated speech, the one that agrees in time wins.
      const double score = length - apart / (2 * kSlack);
      if (length >= kMinRun && score > best.score) best = {i, j, length, score};
    }
  }
  return best;
}

}  // namespace

void merge_overlap(const Tokenizer& tokenizer, TimeSpan overlap, std::vector<TokenSegment>& earlier,
                   std::vector<TokenSegment>& later) {
  if (earlier.empty() || later.empty()) return;
  const TokenSequence before(tokenizer, earlier);
  const TokenSequence after(tokenizer, later);
  const Run run = longest_common_run(before, after, overlap);

  // With no word in common, the middle of the overlap decides.
  const double middle = (overlap.start + overlap.end) / 2;
  int earlier_end = before.first_word_after(middle);
  int later_first = after.first_word_after(middle);
  for (int i = 0, nearest = run.length + 1; run.length > 0 && i <= run.length; ++i) {
    const int distance = std::abs(2 * i - run.length);
    if (distance < nearest && before.starts_word[run.earlier + i] &&
        after.starts_word[run.later + i]) {
      nearest = distance;
      earlier_end = run.earlier + i;
      later_first = run.later + i;
    }
  }
  keep_tokens(earlier, 0, earlier_end);
  keep_tokens(later, later_first, after.size());
}

void remove_false_stop(const Tokenizer& tokenizer, std::vector<TimedToken>& earlier,
                       std::span<const TimedToken> later) {
  if (earlier.empty() || later.empty()) return;
  const std::vector<int> before = token_ids(earlier);
  const std::vector<int> after = token_ids(later);
  const WordSpan last = split_words(tokenizer, before).back();
  const std::string stop = tokenizer.decode(std::span(before).subspan(last.end_spoken));
  const std::string word = tokenizer.decode(last.of(std::span(before)));
  const bool is_abbreviation = std::ranges::count(word, '.') > 1 || word == " etc." ||
                               (stop == "." && !ends_sentence(tokenizer.decode(before)));
  if (is_abbreviation || (stop != "." && stop != "。" && stop != "।" && stop != "۔")) return;

  const std::string next =
      trimmed(tokenizer.decode(split_words(tokenizer, after).front().of(std::span(after))));
  const double pause = later.front().time.start - earlier.back().time.end;
  std::string_view rest = next;
  const bool is_caseless = !rest.empty() &&
                           classify(take_character(rest)) == CharacterClass::letter &&
                           next == capitalised(next);
  const bool goes_on =
      is_caseless ? pause < Pause::kBetweenPhrases * kVoiceFrameSeconds : next != capitalised(next);
  if (goes_on && next == lower_case(next)) earlier.resize(last.end_spoken);
}

}  // namespace harken
