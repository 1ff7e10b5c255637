#include "families/parakeet/timing.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>

#include "audio/silent_frames.h"
#include "text/words.h"

namespace harken {
namespace {

// All in seconds, and measured against Whisper's word times on training speech. Parakeet spreads a
// phrase's tokens into the pauses around it: it starts early, and ends late.
constexpr double kEarlyStart = 0.12;
constexpr double kLateEnd = 0.2;
constexpr double kLateWithin = 0.03;
// A word that starts this far into the padding is invented. Real ones were at most 0.04 s late.
constexpr double kLatestWord = 0.1;
// How far from where those put it a pause may be, and how far into a phrase its correction reaches.
constexpr double kStartReach = 0.25;
constexpr double kEndReach = 0.5;
constexpr double kFade = 1;

std::vector<TimeSpan> find_pauses(const AudioSpan& audio) {
  constexpr int kStep = kSampleRate / 50;
  constexpr int kShortest = 8;  // steps; anything shorter may be a stop consonant
  const std::vector<bool> silent = silent_frames(audio, kStep);
  const auto time_at = [&](auto frame) {
    return std::min(to_seconds(audio.start + (frame - silent.begin()) * kStep), audio.time().end);
  };
  std::vector<TimeSpan> pauses;
  for (auto end = silent.begin(); end != silent.end();) {
    const auto first = std::find(end, silent.end(), true);
    end = std::find(first, silent.end(), false);
    if (end - first >= kShortest) pauses.push_back({time_at(first), time_at(end)});
  }
  return pauses;
}

// A word that starts a phrase, and the time at which the pause before it ends.
struct Onset {
  size_t word;
  std::optional<double> time;
};

// The first word is always one.
std::vector<Onset> find_onsets(std::span<const TimeSpan> words, std::span<const TimeSpan> pauses,
                               double audio_end) {
  std::vector<Onset> onsets{{0}};
  for (const TimeSpan& pause : pauses) {
    const auto distance = [&](const TimeSpan& word) {
      return std::abs(word.start + kEarlyStart - pause.end);
    };
    const size_t word = std::ranges::min_element(words, {}, distance) - words.begin();
    if (pause.end >= audio_end || distance(words[word]) > kStartReach) continue;
    if (word == onsets.back().word) onsets.pop_back();
    onsets.push_back({word, pause.end});
  }
  return onsets;
}

// Moves a phrase's edges to the `spoken` ones, and the tokens near each edge along with it.
void fit_phrase(std::span<TimedToken> tokens, TimeSpan spoken) {
  const TimeSpan emitted = time_of(tokens);
  const double fade = std::clamp(emitted.end - emitted.start, 0.01, kFade);
  const auto moved = [&](double time) {
    const double near_start = std::max(0.0, 1 - (time - emitted.start) / fade);
    const double near_end = std::max(0.0, 1 - (emitted.end - time) / fade);
    return std::clamp(time + near_start * (spoken.start - emitted.start) +
                          near_end * (spoken.end - emitted.end) -
                          (1 - near_start - near_end) * kLateWithin,
                      spoken.start, spoken.end);
  };
  for (TimedToken& token : tokens) token.time = {moved(token.time.start), moved(token.time.end)};
}

void fit_between_pauses(const Tokenizer& tokenizer, std::span<TimedToken> tokens,
                        const AudioSpan& audio) {
  const std::vector<WordSpan> words = split_words(tokenizer, token_ids(tokens));
  std::vector<TimeSpan> times(words.size());
  std::ranges::transform(words, times.begin(),
                         [&](const WordSpan& word) { return time_of(word.of(tokens)); });
  const std::vector<TimeSpan> pauses = find_pauses(audio);
  const std::vector<Onset> onsets = find_onsets(times, pauses, audio.time().end);
  for (size_t i = 0; i < onsets.size(); ++i) {
    const bool is_last = i + 1 == onsets.size();
    const size_t last = (is_last ? words.size() : onsets[i + 1].word) - 1;
    const double latest = is_last ? audio.time().end : onsets[i + 1].time.value_or(0);
    const double start = onsets[i].time.value_or(times[onsets[i].word].start);
    double end = std::min(times[last].end, latest);
    double nearest = kEndReach;
    for (const TimeSpan& pause : pauses) {
      const double distance = std::abs(times[last].end - kLateEnd - pause.start);
      const bool is_between =
          pause.start > std::max(start, times[last].start - kLateEnd) && pause.end <= latest;
      if (is_between && distance < nearest)
        std::tie(end, nearest) = std::pair(pause.start, distance);
    }
    fit_phrase(tokens.first(words[last].end).subspan(words[onsets[i].word].first),
               {start, std::max(start, end)});
  }
}

}  // namespace

std::vector<TimedToken> time_tokens(const Tokenizer& tokenizer,
                                    std::span<const EmittedToken> emitted, const AudioSpan& audio,
                                    double frame_seconds, double lead) {
  std::vector<TimedToken> tokens;
  const auto time_at = [&](int frame) {
    return std::clamp(audio.time().start - lead + frame * frame_seconds, audio.time().start,
                      audio.time().end);
  };
  for (const EmittedToken& token : emitted) {
    const std::string_view bytes = tokenizer.bytes(token.id);
    if (bytes.empty()) continue;
    const double past_end =
        token.frame * frame_seconds - lead - to_seconds(std::ssize(audio.samples));
    if (bytes.front() == ' ' && past_end > kLatestWord) break;
    TimeSpan time{time_at(token.frame), time_at(token.frame + std::max(token.duration, 1))};
    // Punctuation comes anywhere in the pause after its word.
    if (!tokens.empty() && bytes.front() != ' ' && spelling(tokenizer, {&token.id, 1}).empty()) {
      time = {tokens.back().time.end, tokens.back().time.end};
    }
    tokens.push_back({token.id, token.logprob, time});
  }
  if (tokens.empty()) return tokens;
  fit_between_pauses(tokenizer, tokens, audio);
  for (size_t i = 1; i < tokens.size(); ++i) {
    TimeSpan& time = tokens[i].time;
    time.start = std::max(time.start, tokens[i - 1].time.end);
    time.end = std::max(time.end, time.start);
  }
  return tokens;
}

}  // namespace harken
