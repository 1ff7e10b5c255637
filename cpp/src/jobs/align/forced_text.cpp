#include "jobs/align/forced_text.h"

#include <algorithm>
#include <cmath>

#include "audio/speech_map.h"
#include "text/unicode.h"
#include "text/words.h"

namespace harken {
namespace {

// A token that is spoken is seldom less likely than the first, and one that is not seldom likelier.
// A rare name can be far less likely, so no token counts for less than the second.
constexpr float kNeutralLogprob = -2.5F;
constexpr float kLowestLogprob = -6;

// Doubtful words are not heard if a run of this many has less support than this.
constexpr size_t kShortestRun = 3;
constexpr float kLeastSupportOfRun = -6;

// Nobody says a word as fast as this.
double least_seconds(const ScriptWord& word) { return std::min(0.025 * word.letters, 0.15); }

}  // namespace

bool ForcedText::add(std::optional<size_t> index, std::span<const int> tokens, bool is_doubtful) {
  if (tokens_.size() + tokens.size() > forcing_.room()) return false;
  if (!tokens.empty()) words_.push_back({index, tokens_.size(), is_doubtful});
  tokens_.insert(tokens_.end(), tokens.begin(), tokens.end());
  return true;
}

bool ForcedText::add_word(size_t index, bool is_doubtful) {
  return add(index, script_.words[index].tokens, is_doubtful);
}

bool ForcedText::add_ad_lib(std::span<const int> tokens) {
  return add(std::nullopt, tokens, false);
}

void ForcedText::score(Call& call) {
  if (unscored_tokens() == 0) return;
  std::ranges::copy(forcing_.append(std::span(tokens_).last(unscored_tokens()), call),
                    std::back_inserter(logprobs_));
}

std::vector<float> ForcedText::spoken_logprobs(size_t word) const {
  const size_t first = first_token(word);
  const auto tokens = std::span(tokens_).first(first_token(word + 1)).subspan(first);
  const std::vector<WordSpan> spans = split_words(tokenizer_, tokens);
  const auto own = logprobs_.begin() + first;
  return {own + spans.front().first_spoken, own + spans.back().end_spoken};
}

float ForcedText::support(size_t word) const {
  float total = 0;
  for (const float logprob : spoken_logprobs(word)) {
    total += std::max(logprob, kLowestLogprob) - kNeutralLogprob;
  }
  return total;
}

std::vector<bool> ForcedText::find_unsupported_runs(size_t count) const {
  std::vector<bool> unsupported(count);
  for (size_t first = 0, end = 0; first < count; first = std::max(end, first + 1)) {
    float total = 0;
    for (end = first; end < count && words_[end].is_doubtful; ++end) total += support(end);
    if (end - first >= kShortestRun && total < kLeastSupportOfRun) {
      std::fill(unsupported.begin() + first, unsupported.begin() + end, true);
    }
  }
  return unsupported;
}

std::set<size_t> ForcedText::refuted_words() const {
  const std::vector<bool> unsupported = find_unsupported_runs(size());
  std::set<size_t> refuted;
  for (size_t i = 0; i < size(); ++i) {
    const std::optional<size_t> index = words_[i].index;
    if (index && unsupported[i]) refuted.insert(*index);
  }
  return refuted;
}

float ForcedText::support_of_note(size_t note) const {
  float total = 0;
  for (size_t i = 0; i < words_.size(); ++i) {
    const std::optional<size_t> index = words_[i].index;
    if (index && script_.words[*index].note == note) total += support(i);
  }
  return total;
}

// A rare name is improbable too, but not in every one of its tokens.
bool ForcedText::is_surely_absent(size_t word) const {
  constexpr float kAbsentLogprob = -9;
  const std::optional<size_t> index = words_[word].index;
  if (!index || words_[word].is_doubtful) return false;
  const ScriptWord& written = script_.words[*index];
  if (written.note != 0) return support_of_note(written.note) < 0;
  if (written.is_label) return support(word) < 0;
  return std::ranges::max(spoken_logprobs(word)) < kAbsentLogprob;
}

ForcedText::Result ForcedText::place(size_t count, const AudioSpan& audio) const {
  // Words that are surely not spoken get no time, which they would take from their neighbours.
  std::vector<size_t> timed;
  std::vector<size_t> places;
  for (size_t i = 0; i < count; ++i) {
    if (is_surely_absent(i)) continue;
    timed.push_back(i);
    for (size_t place = first_token(i); place < first_token(i + 1); ++place)
      places.push_back(place);
  }
  if (timed.empty()) return {{}, true};
  const Forcing::Timing timing = forcing_.time(places, audio);
  std::span<const TimeSpan> times = timing.tokens;
  const std::vector<bool> unsupported = find_unsupported_runs(count);
  const SpeechMap speech(audio.speech);
  Result result{{}, timing.leaves_out_speech};
  for (const size_t i : timed) {
    const size_t tokens = first_token(i + 1) - first_token(i);
    const TimeSpan time{times.front().start, times[tokens - 1].end};
    times = times.subspan(tokens);
    const std::optional<size_t> index = words_[i].index;
    if (!index || unsupported[i]) continue;
    const double voiced =
        speech.seconds_above(SpeechMap::kPossible, voice_frames(time.start - audio.time().start),
                             voice_frames(time.end - audio.time().start));
    if (support(i) < 0 && voiced < least_seconds(script_.words[*index])) continue;
    const std::vector<float> logprobs = spoken_logprobs(i);
    float probability = 0;
    for (const float logprob : logprobs) probability += std::exp(logprob) / logprobs.size();
    result.placements.push_back({*index, time, probability});
  }
  return result;
}

}  // namespace harken
