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
// In correlation, for each start or end of a run of leaked words.
constexpr float kCostOfRunEdge = 0.15F;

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

}  // namespace

std::vector<std::vector<bool>> find_leaks(std::span<const ChannelWords> channels) {
  std::vector<std::vector<bool>> leaks;
  for (const ChannelWords& channel : channels) leaks.emplace_back(channel.words.size());
  // Backwards, so that of channels that are copies, the first keeps the words.
  for (size_t index = channels.size(); index-- > 0;) {
    const ChannelWords& own = channels[index];
    std::vector<int> delays(channels.size());
    for (size_t other = 0; other < channels.size(); ++other) {
      if (other != index) delays[other] = delay_of(own, *channels[other].envelope);
    }
    std::vector<float> scores;
    for (const TimeSpan word : own.words) {
      const Frames frames = around(word);
      float best = 0;
      for (size_t other = 0; other < channels.size(); ++other) {
        const Envelope& source = *channels[other].envelope;
        if (other == index) continue;
        const int delay = delays[other];
        const double late = to_seconds(delay * Envelope::kFrame);
        if (energy_in(source, frames, delay) >= energy_in(*own.envelope, frames, 0) &&
            keeps_word_near(channels[other], leaks[other], {word.start - late, word.end - late})) {
          best = std::max(best, correlation(*own.envelope, source, frames, delay));
        }
      }
      scores.push_back(best - kLeakCorrelation);
    }
    const std::vector<int> path =
        best_path(std::vector(scores.size(), kCostOfRunEdge), 2,
                  [&](size_t word, int is_leak) { return is_leak ? scores[word] : 0; });
    leaks[index].assign(path.begin(), path.end());
  }
  return leaks;
}

}  // namespace harken
