#include "recognition/coverage.h"

#include <algorithm>

#include "audio/speech_map.h"
#include "text/unicode.h"
#include "text/words.h"

namespace harken {
namespace {

// The most words that a gap's text is expected to repeat on each side.
constexpr int kEdgeWords = 3;
// How far a written word may run on past its usual time.
constexpr int kReach = voice_frames(0.3);

// Whether a token is heard in each frame: the index of the last such token, or -1.
std::vector<int> covering_tokens(const Tokenizer& tokenizer, std::span<const int> tokens,
                                 std::span<const TimeSpan> heard, const AudioSpan& audio) {
  constexpr int kLead = voice_frames(0.1);  // a token is heard a little after its sound starts
  const SpeechMap speech = audio.map();
  std::vector<int> covering(audio.frames(), -1);
  for (int i = 0; i < std::ssize(tokens); ++i) {
    const double seconds = speaking_time(tokenizer.decode(tokens.subspan(i, 1)));
    if (seconds == 0) continue;
    const int first = voice_frames(heard[i].start - audio.time().start);
    int end = first + voice_frames(seconds) + kReach;
    // A longer token may be several words, and attention may rest in the pause before any.
    for (Pause pause = speech.next_pause(first);
         seconds < kLongWord && pause.first < std::min(end, speech.size());
         pause = speech.next_pause(pause.end)) {
      if (pause.first > first && pause.length() >= Pause::kBetweenPhrases) end = pause.first;
    }
    end = std::max(end, voice_frames(heard[i].end - audio.time().start));
    std::fill(covering.begin() + std::clamp(first - kLead, 0, audio.frames()),
              covering.begin() + std::clamp(end, 0, audio.frames()), i);
  }
  return covering;
}

std::vector<std::u32string> spellings(const Tokenizer& tokenizer, std::span<const int> tokens) {
  std::vector<std::u32string> words;
  for (const WordSpan& word : split_words(tokenizer, tokens)) {
    words.push_back(spelling(tokenizer, word.of(tokens)));
  }
  return words;
}

bool is_lone_letter(const Tokenizer& tokenizer, std::span<const int> word) {
  const std::string text = trimmed(tokenizer.decode(word));
  return spelling(tokenizer, word).size() == 1 && is_capital(text.front());
}

// How many words at the end of `earlier` are also the first of `later`.
size_t shared_words(std::span<const std::u32string> earlier,
                    std::span<const std::u32string> later) {
  size_t count = std::min<size_t>({kEdgeWords, earlier.size(), later.size()});
  while (count > 0 && !std::ranges::equal(earlier.last(count), later.first(count))) --count;
  return count;
}

}  // namespace

std::vector<Gap> find_gaps(const Tokenizer& tokenizer, std::span<const int> tokens,
                           std::span<const TimeSpan> heard, const AudioSpan& audio) {
  // In seconds. Between pauses, a short word counts. Among written words, less than this is a
  // drawn-out word or a hesitation.
  constexpr double kLeastAlone = 0.25;
  constexpr double kLeastAmongWords = 0.6;
  const SpeechMap speech = audio.map();
  const std::vector<int> covering = covering_tokens(tokenizer, tokens, heard, audio);
  const std::vector<WordSpan> words = split_words(tokenizer, tokens);

  std::vector<Gap> gaps;
  for (auto end = covering.begin(); end != covering.end();) {
    const auto first = std::find(end, covering.end(), -1);
    end = std::find_if(first, covering.end(), [](int token) { return token >= 0; });
    Gap gap{static_cast<int>(first - covering.begin()), static_cast<int>(end - covering.begin())};
    const int last_token = gap.first == 0 ? -1 : first[-1];
    const auto opening = speech.longest_pause(gap.first - Pause::kShortest, gap.first + kReach);
    const auto closing = speech.longest_pause(gap.end - kReach, gap.end + kReach / 2);
    const bool follows_words = gap.first > 0 && !opening;
    const bool precedes_words = gap.end < audio.frames() && !closing;
    if (gap.first > 0 && opening) gap.first = opening->middle();
    if (gap.end < audio.frames() && closing) gap.end = closing->middle();
    const double least = follows_words || precedes_words ? kLeastAmongWords : kLeastAlone;
    if (speech.seconds(gap.first, gap.end) < least) continue;

    const auto next = std::ranges::upper_bound(words, last_token, {}, &WordSpan::first);
    const auto token_at = [&](ptrdiff_t word) {
      return word < std::ssize(words) ? words[std::max<ptrdiff_t>(word, 0)].first
                                      : static_cast<int>(tokens.size());
    };
    const ptrdiff_t word = next - words.begin();
    // A word that is spelt out has pauses in it, and Whisper may write several letters at once.
    const auto is_letter = [&](ptrdiff_t at) {
      return at >= 0 && at < std::ssize(words) && is_lone_letter(tokenizer, words[at].of(tokens));
    };
    const bool is_among_letters =
        (word > 0 && end != covering.end() && *end < token_at(word) &&
         may_be_spelt(tokenizer, tokens[*end])) ||
        (is_letter(word - 1) && is_letter(word) && (is_letter(word - 2) || is_letter(word + 1)));
    if (is_among_letters && speech.seconds_above(SpeechMap::kLikely, gap.first, gap.end) < kPhrase)
      continue;
    gap.next_token = token_at(word);
    if (follows_words) {
      gap.first = std::max(0, gap.first - kReach / 2);
      const int onset = voice_frames(heard[token_at(word - 2)].start - audio.time().start) - 1;
      gap.lead_in = std::clamp(gap.first - onset, 0, std::min(gap.first, voice_frames(kLongWord)));
      gap.preceding.assign(tokens.begin() + token_at(word - kEdgeWords),
                           tokens.begin() + gap.next_token);
    }
    if (precedes_words) {
      gap.following.assign(tokens.begin() + gap.next_token,
                           tokens.begin() + token_at(word + kEdgeWords));
    }
    gaps.push_back(std::move(gap));
  }
  return gaps;
}

void remove_repeated_edges(const Tokenizer& tokenizer, const Gap& gap, double start,
                           std::vector<TokenSegment>& segments) {
  const std::vector<int> tokens = token_ids(segments);
  const std::vector<WordSpan> words = split_words(tokenizer, tokens);
  if (gap.lead_in > 0 && !words.empty() && words.size() <= kEdgeWords &&
      segments.back().tokens.back().time.end <= start) {
    return segments.clear();
  }
  const std::vector<std::u32string> text = spellings(tokenizer, tokens);
  const size_t first = shared_words(spellings(tokenizer, gap.preceding), text);
  const size_t end = words.size() - shared_words(std::span(text).subspan(first),
                                                 spellings(tokenizer, gap.following));
  if (first == end) return segments.clear();
  keep_tokens(segments, words[first].first, words[end - 1].end);
}

}  // namespace harken
