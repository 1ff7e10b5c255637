#include "recognition/overlap.h"

#include <algorithm>
#include <cmath>

#include "audio/speech_map.h"
#include "text/unicode.h"
#include "text/words.h"

namespace harken {
namespace {

// In seconds. Without word times, words this far outside the overlap, or apart, may still be the
// same speech.
constexpr double kSlack = 3;
constexpr int kMinRun = 2;  // words; one may match by chance

// A window's words. They are compared by their letters, since two models share no tokens.
struct WordSequence {
  std::vector<std::u32string> spellings;
  std::vector<double> starts;
  std::vector<int> first_tokens;  // and then the count of all tokens

  WordSequence(const Tokenizer& tokenizer, const std::vector<TokenSegment>& segments) {
    std::vector<TimedToken> tokens;
    for (const TokenSegment& segment : segments) {
      std::ranges::copy(segment.tokens, std::back_inserter(tokens));
    }
    const std::vector<int> ids = token_ids(tokens);
    for (const WordSpan& word : split_words(tokenizer, ids)) {
      spellings.push_back(spelling(tokenizer, word.of(std::span(ids))));
      starts.push_back(tokens[word.first].time.start);
      first_tokens.push_back(word.first);
    }
    first_tokens.push_back(static_cast<int>(ids.size()));
  }

  int size() const { return static_cast<int>(starts.size()); }

  int first_after(double time) const {
    int index = 0;
    while (index < size() && starts[index] < time) ++index;
    return index;
  }
};

struct Run {
  int earlier = 0;
  int later = 0;
  int length = 0;
  double score = 0;
};

Run longest_common_run(const WordSequence& earlier, const WordSequence& later, TimeSpan overlap) {
  // With no words in common, the middle of the overlap decides.
  const double middle = (overlap.start + overlap.end) / 2;
  Run best{earlier.first_after(middle), later.first_after(middle)};
  const int later_end = later.first_after(overlap.end + kSlack);
  for (int i = earlier.first_after(overlap.start - kSlack); i < earlier.size(); ++i) {
    for (int j = 0; j < later_end; ++j) {
      const double apart = std::abs(earlier.starts[i] - later.starts[j]);
      int length = 0;
      while (apart <= kSlack && i + length < earlier.size() && j + length < later.size() &&
             earlier.spellings[i + length] == later.spellings[j + length]) {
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
  const WordSequence before(tokenizer, earlier);
  const WordSequence after(tokenizer, later);
  const Run run = longest_common_run(before, after, overlap);
  keep_tokens(earlier, 0, before.first_tokens[run.earlier + run.length / 2]);
  keep_tokens(later, after.first_tokens[run.later + run.length / 2], after.first_tokens.back());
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
