#include "speakers/assignment.h"

#include <algorithm>

namespace harken {
namespace {

// After a pause this long, a change of speaker is so cheap that even a one-word reply is worth two
// changes.
constexpr double kFullPauseSeconds = 0.4;
constexpr double kShareOfCostAtPause = 0.08;
constexpr size_t kSamplesPerYield = 256;

double share_of_cost(double pause) {
  const double fullness = std::clamp(pause / kFullPauseSeconds, 0.0, 1.0);
  return 1 - fullness * (1 - kShareOfCostAtPause);
}

int index_of_largest(const std::vector<double>& scores) {
  return static_cast<int>(std::max_element(scores.begin(), scores.end()) - scores.begin());
}

}  // namespace

// Viterbi's algorithm. All changes cost the same, so a path either stays with its voice or comes
// from the best path so far, and one bit for each sample and voice is enough to trace it back.
std::vector<int> assign_to_voices(std::span<const VoiceSample> samples,
                                  std::span<const Voice> voices, float change_cost,
                                  const std::function<void()>& yield) {
  std::vector<double> scores(voices.size());
  std::vector<int> leaders(samples.size());
  std::vector<bool> changed(samples.size() * voices.size());
  for (size_t i = 0; i < samples.size(); ++i) {
    if (i % kSamplesPerYield == 0) yield();
    const TimeSpan time = samples[i].time;
    const double pause = i == 0 ? 0 : time.start - samples[i - 1].time.end;
    leaders[i] = index_of_largest(scores);
    const double after_change = scores[leaders[i]] - change_cost * share_of_cost(pause);
    for (size_t voice = 0; voice < voices.size(); ++voice) {
      changed[i * voices.size() + voice] = after_change > scores[voice];
      scores[voice] = std::max(scores[voice], after_change) +
                      (time.end - time.start) * cosine_similarity(samples[i], voices[voice]);
    }
  }

  std::vector<int> labels(samples.size());
  int voice = index_of_largest(scores);
  for (size_t i = samples.size(); i-- > 0;) {
    labels[i] = voice;
    if (changed[i * voices.size() + voice]) voice = leaders[i];
  }
  return labels;
}

}  // namespace harken
