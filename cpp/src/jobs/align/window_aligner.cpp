#include "jobs/align/window_aligner.h"

#include <algorithm>
#include <optional>
#include <set>

#include "audio/speech_map.h"
#include "jobs/align/copied_times.h"
#include "text/words.h"

namespace harken {
namespace {

constexpr size_t kTokensInStep = 28;
// The window's words have ended once the support since the best ending has fallen by this much.
constexpr float kFallAfterEnding = 10;
constexpr float kLeastEndingLogprob = -4;

// Forces the script from `expected` on. Returns nullopt unless that accounts for all the speech.
std::optional<std::vector<Placement>> follow_script(ForcedText text, const Script& script,
                                                    size_t expected, const AudioSpan& audio,
                                                    Call& call) {
  size_t next = expected;
  size_t judged = 0;
  size_t best_count = 0;
  float total = 0;
  float peak = 0;
  float best = 2 * kLeastEndingLogprob;
  for (bool has_more = true; has_more && total > peak - kFallAfterEnding;) {
    while (has_more && text.unscored_tokens() < kTokensInStep) {
      has_more = next < script.words.size() && text.add_word(next);
      ++next;
    }
    text.score(call);
    while (judged < text.size() && total > peak - kFallAfterEnding) {
      total += text.support(judged++);
      peak = std::max(peak, total);
      const float score = total + std::max(text.ending(judged), 2 * kLeastEndingLogprob);
      if (score > best) std::tie(best, best_count) = std::pair(score, judged);
    }
  }
  if (best <= 0 || text.ending(best_count) < kLeastEndingLogprob) return std::nullopt;
  ForcedText::Result result = text.place(best_count, audio);
  return result.leaves_out_speech ? std::nullopt : std::optional(std::move(result.placements));
}

// A window's transcript, word by word.
struct Heard {
  Heard(const Tokenizer& tokenizer, std::span<const TokenSegment> segments) {
    const std::vector<int> all = token_ids(segments);
    for (const WordSpan& span : split_words(tokenizer, all)) {
      const std::span<const int> own = span.of(std::span(all));
      tokens.emplace_back(own.begin(), own.end());
      letters.push_back(spelling(tokenizer, own));
    }
  }

  std::vector<std::vector<int>> tokens;
  std::vector<std::u32string> letters;
};

// Adds what lies between two matches. Words that are written as numbers, or that the model
// misspelt, differ in both texts but are of like length. Otherwise one has a cut or an ad-lib.
void bridge(ForcedText& text, const Script& script, const Heard& heard,
            const std::set<size_t>& refuted, const Match& between) {
  constexpr size_t kLongestMisspelling = 100;
  constexpr size_t kSlack = 10;
  size_t said = 0;
  size_t written = 0;
  for (size_t i = between.heard.first; i < between.heard.end; ++i) said += heard.letters[i].size();
  for (size_t i = between.written.first; i < between.written.end && written <= kLongestMisspelling;
       ++i) {
    written += script.words[i].letters;
  }
  const bool is_refuted =
      refuted.lower_bound(between.written.first) != refuted.lower_bound(between.written.end);
  if (!is_refuted && said > 0 && written > 0 &&
      written <= std::min(4 * said + kSlack, kLongestMisspelling) && said <= 4 * written + kSlack) {
    for (size_t i = between.written.first; i < between.written.end; ++i) text.add_word(i, true);
  } else {
    for (size_t i = between.heard.first; i < between.heard.end; ++i)
      text.add_ad_lib(heard.tokens[i]);
  }
}

// The script's words from `first` on that could be the transcript's last few, misheard.
size_t end_of_last_words(const Script& script, size_t first, const Heard& heard,
                         size_t first_heard) {
  constexpr size_t kMostWords = 3;
  const size_t count = heard.letters.size() - first_heard;
  return std::min(first + (count <= kMostWords ? count : 0), script.words.size());
}

void add_matches(ForcedText& text, const Script& script, const Heard& heard,
                 const std::set<size_t>& refuted, std::span<const Match> matches, size_t expected) {
  size_t said = 0;
  size_t written = std::min(expected, matches.front().written.first);
  for (const Match& match : matches) {
    bridge(text, script, heard, refuted,
           {{said, match.heard.first}, {written, match.written.first}});
    for (size_t i = std::max(written, match.written.first); i < match.written.end; ++i)
      text.add_word(i);
    said = match.heard.end;
    written = match.written.end;
  }
  bridge(
      text, script, heard, refuted,
      {{said, heard.letters.size()}, {written, end_of_last_words(script, written, heard, said)}});
}

}  // namespace

std::vector<Placement> WindowAligner::align(const AudioWindow& window, size_t expected,
                                            Call& call) {
  const Tokenizer& tokenizer = recognizer_.tokenizer();
  const AudioSpan audio = window.span();
  WindowJob job(recognizer_, window, call);
  const Language& language =
      languages_.add([&] { return job.score_languages(call); }, audio.map().seconds());
  const std::unique_ptr<Forcing> forcing = job.open_forcing();
  if (forcing) {
    forcing->start(language, call);
    auto placements = follow_script({tokenizer, script_, *forcing}, script_, expected, audio, call);
    if (placements) return std::move(*placements);
  }

  job.start(language, {}, Expectation::speech);
  job.finish(call);
  if (!forcing) return copy_times(tokenizer, job.result().segments, script_, matcher_, expected);
  const Heard heard(tokenizer, job.result().segments);
  const std::vector<Match> matches = matcher_.find(heard.letters, expected);
  if (matches.empty()) return {};
  const auto force = [&](const std::set<size_t>& refuted) {
    forcing->start(language, call);
    ForcedText text(tokenizer, script_, *forcing);
    add_matches(text, script_, heard, refuted, matches, expected);
    text.score(call);
    return text;
  };
  const ForcedText text = force({});
  const std::set<size_t> refuted = text.refuted_words();
  if (refuted.empty()) return text.place(text.size(), audio).placements;
  // Forcing what was not said makes the model lose its place, and mistime the words that follow.
  const ForcedText as_said = force(refuted);
  return as_said.place(as_said.size(), audio).placements;
}

}  // namespace harken
