#include "speakers/leaks.h"

#include <algorithm>
#include <cmath>

#include "speakers/best_path.h"

namespace harken {
namespace {

// In the envelope's frames. A telephone line's echo comes up to half a second late.
constexpr int kLongestDelay = 25;
// A word alone is too brief for a correlation, and its times are inexact.
constexpr double kContextSeconds = 0.3;
// Two people who talk at once seldom reach this correlation for long, and a leak seldom stays
// below.
constexpr float kLeakCorrelation = 0.7F;
// A leak is at least 4 dB down, unless the channels are all but copies.
constexpr double kMostLeakEnergy = 0.4;
constexpr float kCopyCorrelation = 0.95F;
// In correlation, for each start or end of a run of leaked words. A longer pause ends a run.
constexpr float kCostOfRunEdge = 0.1F;
constexpr double kLongestPauseInRun = 1;

struct Frames {
  int64_t first;
  int64_t end;
};

Frames around(TimeSpan word) {
  return {to_samples(word.start - kContextSeconds) / Envelope::kFrame,
          to_samples(word.end + kContextSeconds) / Envelope::kFrame};
}

// Of the amplitudes. It is 0 if either is constant.
float correlation(const Envelope& own, const Envelope& source, Frames frames, int delay) {
  double sum_a = 0;
  double sum_b = 0;
  double squares_a = 0;
  double squares_b = 0;
  double products = 0;
  for (int64_t frame = frames.first; frame < frames.end; ++frame) {
    const double a = std::sqrt(own.energy(frame));
    const double b = std::sqrt(source.energy(frame - delay));
    sum_a += a;
    sum_b += b;
    squares_a += a * a;
    squares_b += b * b;
    products += a * b;
  }
  const auto count = static_cast<double>(frames.end - frames.first);
  const double spread = (count * squares_a - sum_a * sum_a) * (count * squares_b - sum_b * sum_b);
  return spread > 0 ? static_cast<float>((count * products - sum_a * sum_b) / std::sqrt(spread))
                    : 0;
}

double energy_in(const Envelope& envelope, Frames frames, int delay) {
  double sum = 0;
  for (int64_t frame = frames.first; frame < frames.end; ++frame) {
    sum += envelope.energy(frame - delay);
  }
  return sum;
}

// One delay for the whole recording, since the best for each word would find chance likenesses.
int delay_of(const ChannelWords& own, const Envelope& source) {
  std::vector<float> support(kLongestDelay + 1);
  for (const TimeSpan word : own.words) {
    for (int delay = 0; delay <= kLongestDelay; ++delay) {
      const float value = correlation(*own.envelope, source, around(word), delay);
      support[delay] += std::max(0.0F, value - kLeakCorrelation);
    }
  }
  return static_cast<int>(std::ranges::max_element(support) - support.begin());
}

bool keeps_word_near(const ChannelWords& channel, const std::vector<bool>& leaks, TimeSpan time) {
  const std::vector<TimeSpan>& words = channel.words;
  auto word = std::ranges::lower_bound(words, time.start - kContextSeconds, {}, &TimeSpan::end);
  for (; word != words.end() && word->start <= time.end + kContextSeconds; ++word) {
    if (!leaks[word - words.begin()]) return true;
  }
  return false;
}

// The runs of words whose scores add up to more than their edges cost.
std::vector<bool> choose_runs(std::span<const TimeSpan> words, std::span<const float> scores) {
  constexpr float kNever = -1;
  std::vector<float> steps;  // the words, with a step for each long pause and each end
  std::vector<size_t> step_of;
  for (size_t i = 0; i < words.size(); ++i) {
    if (i == 0 || words[i].start - words[i - 1].end > kLongestPauseInRun) steps.push_back(kNever);
    step_of.push_back(steps.size());
    steps.push_back(scores[i]);
  }
  steps.push_back(kNever);
  const std::vector<int> path =
      best_path(std::vector(steps.size(), kCostOfRunEdge), 2,
                [&](size_t step, int is_leak) { return is_leak ? steps[step] : 0; });
  std::vector<bool> chosen(words.size());
  for (size_t i = 0; i < words.size(); ++i) chosen[i] = path[step_of[i]] == 1;
  return chosen;
}

}  // namespace

std::vector<std::vector<bool>> find_leaks(std::span<const ChannelWords> channels,
                                          const std::function<void()>& yield) {
  std::vector<std::vector<bool>> leaks;
  for (const ChannelWords& channel : channels) leaks.emplace_back(channel.words.size());
  // Backwards, so that of channels that are copies, the first keeps the words.
  for (size_t index = channels.size(); index-- > 0;) {
    const ChannelWords& own = channels[index];
    std::vector<int> delays(channels.size());
    for (size_t other = 0; other < channels.size(); ++other) {
      yield();
      if (other != index) delays[other] = delay_of(own, *channels[other].envelope);
    }
    std::vector<float> scores;
    for (const TimeSpan word : own.words) {
      const Frames frames = around(word);
      const double energy = energy_in(*own.envelope, frames, 0);
      float best = 0;
      for (size_t other = 0; other < channels.size(); ++other) {
        const Envelope& source = *channels[other].envelope;
        if (other == index) continue;
        const int delay = delays[other];
        const double late = to_seconds(delay * Envelope::kFrame);
        const double source_energy = energy_in(source, frames, delay);
        if (energy > source_energy ||
            !keeps_word_near(channels[other], leaks[other], {word.start - late, word.end - late})) {
          continue;
        }
        const float value = correlation(*own.envelope, source, frames, delay);
        if (energy <= kMostLeakEnergy * source_energy || value >= kCopyCorrelation) {
          best = std::max(best, value);
        }
      }
      scores.push_back(best - kLeakCorrelation);
    }
    leaks[index] = choose_runs(own.words, scores);
  }
  return leaks;
}

}  // namespace harken
