#include "speakers/splitting.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "speakers/best_path.h"

namespace harken {
namespace {

constexpr int kRounds = 6;
constexpr size_t kStarts = 3;

// The samples that would leave a voice, and the seconds that this is expected to put right.
struct Split {
  std::vector<size_t> moved;
  float gain = std::numeric_limits<float>::lowest();
};

// The caller knows of one more speaker, so a difference counts as if there were less noise. The
// more a voice holds, the likelier it is to hide that speaker.
float share_of_noise(const Voice& voice) {
  return std::lerp(0.8F, 0.55F, std::clamp((voice.evidence() - 25) / 35, 0.0F, 1.0F));
}

class VoiceSplitter {
 public:
  VoiceSplitter(std::span<const VoiceSample> samples, std::span<const LocalLabels> chunks,
                std::span<const float> costs, const VoiceComparison& comparison,
                std::span<const int> labels, int voice)
      : samples_(samples), chunks_(chunks), comparison_(comparison) {
    for (size_t i = 0; i < samples.size(); ++i) {
      if (labels[i] != voice) continue;
      costs_.push_back(!members_.empty() && members_.back() + 1 == i ? costs[i] : 0);
      members_.push_back(i);
      whole_.add(samples[i]);
    }
  }

  Split best(const std::function<void()>& yield) const {
    Split best;
    if (members_.size() < 2) return best;
    for (const size_t start : oddest_members()) {
      yield();
      std::vector<int> alone(members_.size());
      alone[start] = 1;
      for (const std::vector<int>& sides : {alone, two_means(start)}) {
        Split split = judge(sides);
        if (split.gain > best.gain) best = std::move(split);
      }
    }
    return best;
  }

 private:
  const VoiceSample& member(size_t index) const { return samples_[members_[index]]; }

  std::vector<size_t> oddest_members() const {
    std::vector<float> oddness(members_.size());
    for (size_t m = 0; m < members_.size(); ++m) {
      oddness[m] = member(m).evidence * (1 - cosine_similarity(member(m), whole_));
    }
    std::vector<size_t> order(members_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](size_t m) { return oddness[m]; });
    order.resize(std::min(order.size(), kStarts));
    return order;
  }

  std::array<Voice, 2> halves(std::span<const int> sides) const {
    std::array<Voice, 2> voices;
    for (size_t m = 0; m < members_.size(); ++m) voices[sides[m]].add(member(m));
    return voices;
  }

  // A centre made of one sample attracts only that sample, so the first cut is made at the mean.
  std::vector<int> two_means(size_t start) const {
    const Voice seed(member(start));
    const auto margin = [&](const VoiceSample& sample) {
      return cosine_similarity(sample, seed) - cosine_similarity(sample, whole_);
    };
    float mean = 0;
    for (const size_t i : members_) mean += margin(samples_[i]) / members_.size();
    std::vector<int> sides(members_.size());
    for (size_t m = 0; m < members_.size(); ++m) sides[m] = margin(member(m)) > mean ? 1 : 0;
    for (int round = 0; round < kRounds; ++round) {
      const std::array<Voice, 2> voices = halves(sides);
      sides = best_path(
          costs_, 2, [&](size_t m, int side) { return comparison_.fit(member(m), voices[side]); });
    }
    return sides;
  }

  Split judge(std::span<const int> sides) const {
    const auto [staying, leaving] = halves(sides);
    if (staying.evidence() == 0 || leaving.evidence() == 0) return {};
    Split split;
    std::vector<int> side_of(samples_.size(), 2);
    for (size_t m = 0; m < members_.size(); ++m) {
      side_of[members_[m]] = sides[m];
      if (sides[m] == 1) split.moved.push_back(members_[m]);
    }
    const Encounters encounters = count_encounters(samples_, chunks_, side_of, 3)[0][1];
    const VoiceComparison keener{comparison_.scale, share_of_noise(whole_) * comparison_.noise};
    const float odds_of_two = -keener.odds_of_same(staying, leaving, encounters);
    split.gain = std::tanh(odds_of_two / 2) * std::min(staying.evidence(), leaving.evidence());
    return split;
  }

  std::span<const VoiceSample> samples_;
  std::span<const LocalLabels> chunks_;
  const VoiceComparison& comparison_;
  std::vector<size_t> members_;
  std::vector<float> costs_;
  Voice whole_;
};

}  // namespace

std::vector<int> add_speaker(std::span<const VoiceSample> samples,
                             std::span<const LocalLabels> chunks, std::span<const float> costs,
                             const VoiceComparison& comparison, std::vector<int> labels,
                             const std::function<void()>& yield) {
  const int voices = std::ranges::max(labels) + 1;
  Split best;
  for (int voice = 0; voice < voices; ++voice) {
    Split split = VoiceSplitter(samples, chunks, costs, comparison, labels, voice).best(yield);
    if (split.gain > best.gain) best = std::move(split);
  }
  for (const size_t i : best.moved) labels[i] = voices;
  return labels;
}

}  // namespace harken
