#include "speakers/turns.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <map>
#include <optional>

#include "speakers/best_path.h"
#include "text/words.h"

namespace harken {
namespace {

constexpr double kLongestPauseInTurn = 1.0;
// Samples either side, or about half a minute.
constexpr ptrdiff_t kSearchReach = 32;
constexpr int kNobody = -1;

// Finds the voices of one chunk's local speakers.
class LocalVoices {
 public:
  LocalVoices(const Chunk& chunk, std::span<const VoiceSample> samples,
              std::span<const int> voice_of)
      : samples_(samples), voice_of_(voice_of), labels_(label_samples(chunk, samples)) {}

  // For each local speaker. kNobody for one who is silent.
  std::array<int, kLocalSpeakers> at(TimeSpan time, uint8_t speakers) const {
    std::array<int, kLocalSpeakers> voices{};
    for (int local = 0; local < kLocalSpeakers; ++local) {
      voices[local] = (speakers >> local & 1) != 0 ? voice_of_local(local, time) : kNobody;
    }
    // A speaker without a sample is too brief, or never alone. It is someone who spoke nearby, and
    // not the one who speaks at the same time.
    for (int local = 0; local < kLocalSpeakers; ++local) {
      const bool is_settled =
          voices[local] != kNobody && std::ranges::count(voices, voices[local]) == 1;
      if ((speakers >> local & 1) == 0 || is_settled) continue;
      voices[local] = kNobody;
      voices[local] = nearest_voice(time, std::ranges::max(voices));
    }
    return voices;
  }

 private:
  int voice_of_local(int local, TimeSpan time) const {
    int voice = kNobody;
    double best = std::numeric_limits<double>::lowest();
    for (const LocalLabel& label : labels_) {
      const double closeness = shared_seconds(samples_[label.sample].time, time);
      if (label.speaker != local || closeness <= best) continue;
      best = closeness;
      voice = voice_of_[label.sample];
    }
    return voice;
  }

  int nearest_voice(TimeSpan time, int excluded) const {
    const auto is_early = [&](const VoiceSample& sample) { return sample.time.end < time.start; };
    const ptrdiff_t middle = std::ranges::partition_point(samples_, is_early) - samples_.begin();
    int voice = kNobody;
    double best = std::numeric_limits<double>::lowest();
    for (ptrdiff_t i = std::max<ptrdiff_t>(middle - kSearchReach, 0);
         i < std::min(middle + kSearchReach, std::ssize(samples_)); ++i) {
      const double closeness = shared_seconds(samples_[i].time, time);
      if (voice_of_[i] == excluded || closeness <= best) continue;
      best = closeness;
      voice = voice_of_[i];
    }
    return voice;
  }

  std::span<const VoiceSample> samples_;
  std::span<const int> voice_of_;
  LocalLabels labels_;
};

// From 1 if the voice is heard throughout the word, through 0, towards -1 if it is far away.
float presence(std::span<const TimeSpan> heard, TimeSpan word) {
  constexpr double kShortestWord = 0.05;
  word.end = std::max(word.end, word.start + kShortestWord);
  auto span = std::ranges::partition_point(heard, [&](TimeSpan s) { return s.end <= word.start; });
  double gap = span == heard.begin() ? 1e9 : word.start - (span - 1)->end;
  double seconds = 0;
  for (; span != heard.end() && span->start < word.end; ++span) {
    seconds += shared_seconds(*span, word);
  }
  if (span != heard.end()) gap = std::min(gap, span->start - word.end);
  return static_cast<float>(seconds > 0 ? seconds / (word.end - word.start) : -gap / (1 + gap));
}

float cost_of_change(const SpokenWord& before, const SpokenWord& word) {
  constexpr double kClearPause = 0.3;
  if (ends_sentence(before.text) || word.time.start - before.time.end > kClearPause) return 0.1F;
  return before.text.ends_with(',') ? 0.3F : 0.6F;
}

}  // namespace

void add_voice_spans(const Chunk& chunk, TimeSpan own, std::span<const VoiceSample> samples,
                     std::span<const int> voice_of, std::vector<VoiceSpan>& spans) {
  const LocalVoices local_voices(chunk, samples, voice_of);
  std::map<int, size_t> latest;  // each voice's span
  for (int frame = chunk.frame_at(own.start); frame < chunk.frame_at(own.end); ++frame) {
    const TimeSpan time = chunk.time(frame, frame + 1);
    for (const int voice : local_voices.at(time, chunk.speakers[frame])) {
      if (voice == kNobody) continue;
      if (latest.contains(voice) && spans[latest[voice]].time.end == time.start) {
        spans[latest[voice]].time.end = time.end;
      } else {
        latest[voice] = spans.size();
        spans.push_back({time, voice});
      }
    }
  }
}

std::vector<VoiceSpan> join_turns(std::span<const VoiceSpan> spans) {
  constexpr double kLongestBreath = 0.25;
  std::vector<VoiceSpan> turns;
  std::map<int, size_t> latest;  // each voice's turn
  for (const VoiceSpan& span : spans) {
    if (const auto found = latest.find(span.voice); found != latest.end()) {
      TimeSpan& turn = turns[found->second].time;
      const bool is_interrupted =
          turns.back().voice != span.voice && turns.back().time.end > turn.end;
      if (span.time.start - turn.end <= (is_interrupted ? kLongestBreath : kLongestPauseInTurn)) {
        turn.end = std::max(turn.end, span.time.end);
        continue;
      }
    }
    latest[span.voice] = turns.size();
    turns.push_back(span);
  }
  return turns;
}

std::vector<int> voices_of_words(std::span<const VoiceSpan> spans,
                                 std::span<const SpokenWord> words) {
  std::vector<std::vector<TimeSpan>> heard(std::ranges::max(spans, {}, &VoiceSpan::voice).voice +
                                           1);
  for (const VoiceSpan& span : spans) heard[span.voice].push_back(span.time);
  std::vector<float> costs(words.size());
  for (size_t i = 1; i < words.size(); ++i) costs[i] = cost_of_change(words[i - 1], words[i]);
  return best_path(costs, static_cast<int>(heard.size()), [&](size_t i, int voice) {
    constexpr float kNever = -1e6;
    return heard[voice].empty() ? kNever : presence(heard[voice], words[i].time);
  });
}

}  // namespace harken
