#include "recognition/coverage.h"

#include <algorithm>

#include "audio/speech_map.h"
#include "text/unicode.h"
#include "text/words.h"

namespace harken {
namespace {

constexpr int kEdgeWords = 3;

// A generous time to say the token, in seconds, or 0 for punctuation.
double speaking_time(const Tokenizer& tokenizer, int token) {
  constexpr double kSpeltWord = 0.5;  // a digit, a sign or a letter
  const std::string_view bytes = tokenizer.bytes(token);
  double seconds = 0;
  int capitals = 0;
  for (std::string_view rest = bytes; !rest.empty();) {
    const size_t before = rest.size();
    const char32_t character = take_character(rest);
    const CharacterClass kind = classify(character);
    if (kind == CharacterClass::number ||
        std::u32string_view(U"%$€£¥&@+=°").find(character) != std::u32string_view::npos) {
      seconds += kSpeltWord;
    } else if (character >= 'A' && character <= 'Z') {
      seconds += ++capitals > 1 ? kSpeltWord : 0.2;  // one alone mostly starts a word
    } else if (is_spoken(kind) || character == kReplacementCharacter) {
      seconds += 0.05 * static_cast<double>(before - rest.size());
    }
  }
  constexpr double kSlack = 0.25;
  return seconds > 0 ? seconds + kSlack : 0;
}

// Whether a token is heard in each frame: the index of the last such token, or -1.
std::vector<int> covering_tokens(const Tokenizer& tokenizer, std::span<const int> tokens,
                                 std::span<const TimeSpan> heard, const AudioSpan& audio) {
  constexpr int kLead = voice_frames(0.1);
  constexpr int kLatestOnset = voice_frames(0.3);
  constexpr int kPauseAfterWord = voice_frames(0.25);
  const SpeechMap speech(audio.speech);
  std::vector<int> covering(audio.frames(), -1);
  for (int i = 0; i < std::ssize(tokens); ++i) {
    const double seconds = speaking_time(tokenizer, tokens[i]);
    if (seconds == 0) continue;
    const int first = voice_frames(heard[i].start - audio.time().start);
    // Attention may rest on the end of the pause before a word.
    const Pause before = speech.next_pause(first);
    const int onset = before.first == first && before.length() <= kLatestOnset ? before.end : first;
    int end = onset + voice_frames(seconds);
    const bool may_be_several_words = seconds > 1;
    for (Pause pause = speech.next_pause(onset); pause.first < std::min(end, speech.size());
         pause = speech.next_pause(pause.end)) {
      if (pause.length() >= kPauseAfterWord && !may_be_several_words) end = pause.first;
    }
    end = std::max({end, first + 1, voice_frames(heard[i].end - audio.time().start)});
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
  // Between pauses, or after a text that ends without punctuation, one word counts. Among written
  // words, less than this is a drawn-out word or a hesitation.
  constexpr double kLeastAlone = 0.25;
  constexpr double kLeastAmongWords = 0.6;
  constexpr int kLongestLeadIn = voice_frames(1.2);
  // How far a written word may run on before a pause.
  constexpr int kReach = voice_frames(0.3);
  const SpeechMap speech(audio.speech);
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
    const bool is_unfinished = !tokens.empty() && last_token + 1 == std::ssize(tokens);
    const bool is_among_words = (follows_words || precedes_words) && !is_unfinished;
    const bool is_sure = speech.seconds_above(SpeechMap::kCertain, gap.first, gap.end) >=
                         (is_among_words ? kLeastAmongWords : kLeastAlone);
    // The detector is seldom sure of a faint voice after a loud one.
    const bool is_faint_phrase =
        !is_among_words && speech.seconds_above(SpeechMap::kLikely, gap.first, gap.end) >= 1;
    if (!is_sure && !is_faint_phrase) continue;

    const auto next = std::ranges::upper_bound(words, last_token, {}, &WordSpan::first);
    const auto token_at = [&](ptrdiff_t word) {
      return word < std::ssize(words) ? words[std::max<ptrdiff_t>(word, 0)].first
                                      : static_cast<int>(tokens.size());
    };
    const ptrdiff_t word = next - words.begin();
    // A word that is spelt out has pauses in it, and Whisper may write several letters at once.
    const bool is_among_letters = word > 0 && end != covering.end() && *end < token_at(word) &&
                                  may_be_spelt(tokenizer, tokens[*end]);
    if (is_among_letters &&
        speech.seconds_above(SpeechMap::kLikely, gap.first, gap.end) < kSkippedSpeech)
      continue;
    gap.next_token = token_at(word);
    if (follows_words) {
      gap.first = std::max(0, gap.first - kReach / 2);
      const int onset = voice_frames(heard[token_at(word - 2)].start - audio.time().start) - 1;
      gap.lead_in = std::clamp(gap.first - onset, 0, std::min(gap.first, kLongestLeadIn));
      gap.preceding.assign(tokens.begin() + token_at(word - kEdgeWords),
                           tokens.begin() + gap.next_token);
    }
    if (precedes_words) {
      gap.following.assign(tokens.begin() + gap.next_token,
                           tokens.begin() + token_at(word + kEdgeWords));
    }
    // Long pauses would only invite invented text.
    constexpr int kMargin = voice_frames(0.5);
    const std::span<const float> inside = audio.part(gap.first, gap.end).speech;
    const auto sounds = [](float score) { return score >= SpeechMap::kLikely; };
    const auto leading = std::ranges::find_if(inside, sounds) - inside.begin();
    const auto trailing = std::find_if(inside.rbegin(), inside.rend(), sounds) - inside.rbegin();
    gap.first += std::max(0, static_cast<int>(leading) - kMargin);
    gap.end -= std::max(0, static_cast<int>(trailing) - kMargin);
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
  const std::vector<std::u32string> preceding = spellings(tokenizer, gap.preceding);
  size_t first = shared_words(preceding, text);
  // The audio may start inside a word, which is then misheard.
  if (first == 0 && !preceding.empty() && !text.empty()) {
    const size_t after_it = shared_words(preceding, std::span(text).subspan(1));
    if (after_it > 0 || preceding.back().ends_with(text.front())) first = 1 + after_it;
  }
  const size_t end = words.size() - shared_words(std::span(text).subspan(first),
                                                 spellings(tokenizer, gap.following));
  if (first == end) return segments.clear();
  keep_tokens(segments, words[first].first, words[end - 1].end);
}

}  // namespace harken
