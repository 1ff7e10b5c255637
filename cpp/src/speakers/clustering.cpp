#include "speakers/clustering.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "base/error.h"
#include "speakers/assignment.h"
#include "speakers/merging.h"
#include "speakers/splitting.h"

namespace harken {
namespace {

// Samples are grouped a block at a time, together with the largest groups so far.
constexpr size_t kBlockSamples = 256;
constexpr size_t kGroupsKept = 128;

// Samples stay in one group while their mean cosine is within this many times the noise of 1.
constexpr float kGroupSpread = 0.95F;

// The first groups are small and mix speakers. So doubtful merges, and the judgement of which
// voices are too brief, wait until the samples have been reassigned.
struct Round {
  float share_of_least_evidence;
  float least_odds_to_merge;
};
constexpr std::array<Round, 4> kRoundsOfMerging{{{0.2F, 8}, {0.2F, 3}, {1, 0}, {1, 0}}};

// How much worse one mean fits the samples than two do. It grows with the evidence, so when the
// caller limits the count, the speakers who say most are the ones kept apart.
float loss_from_merging(const Voice& a, const Voice& b) {
  Voice both = a;
  both.add(b);
  return a.length() + b.length() - both.length();
}

// A voice with less evidence than this is taken for an odd phrase of someone else's. Such phrases
// add up, so it grows with the square root of the recording's evidence, but stays at 3 s for a
// recording of one and a half to five minutes.
float least_evidence_for(std::span<const VoiceSample> samples) {
  float total = 0;
  for (const VoiceSample& sample : samples) total += sample.evidence;
  return std::min(0.32F * std::sqrt(total), std::max(3.0F, 0.17F * std::sqrt(total)));
}

float noise_of(std::span<const VoiceSample> samples, std::span<const Encounters> relations,
               const VoiceScale& scale) {
  NoiseMeter meter;
  for (size_t i = 2; i < samples.size(); ++i) {
    if (relations[i - 1].as_two + relations[i].as_two == 0) meter.add(samples[i - 2], samples[i]);
  }
  return meter.noise(scale);
}

class SpeakerSearch {
 public:
  SpeakerSearch(std::span<const VoiceSample> samples, std::span<const LocalLabels> chunks,
                const VoiceScale& scale, std::span<const KnownVoice> known,
                const std::function<void()>& yield)
      : samples_(samples), chunks_(chunks), known_(known), yield_(yield) {
    const std::vector<Encounters> relations = relate_neighbours(samples.size(), chunks);
    comparison_ = {scale, noise_of(samples, relations, scale)};
    change_costs_ = change_costs(samples, relations);
  }

  Clustering run(size_t fewest, size_t most) {
    group_samples();
    for (const auto& [share_of_least, least_odds] : kRoundsOfMerging) {
      drop_brief_voices(share_of_least * least_evidence_for(samples_));
      merge_likely(least_odds);
    }
    if (voices_.size() > most) merge_down_to(most);
    while (voices_.size() < fewest) {
      adopt(add_speaker(samples_, chunks_, change_costs_, comparison_, labels_, yield_));
    }
    return {voices_, labels_};
  }

 private:
  void group_samples() {
    const auto similarity = [](const Voice& a, const Voice& b, Encounters) {
      return mean_similarity(a, b);
    };
    for (size_t first = 0; first < samples_.size(); first += kBlockSamples) {
      yield_();
      const size_t last = std::min(first + kBlockSamples, samples_.size());
      for (size_t i = first; i < last; ++i) voices_.emplace_back(samples_[i]);
      merge_voices(voices_, {}, similarity, 1 - kGroupSpread * comparison_.noise);
      std::ranges::stable_sort(voices_, std::greater(), &Voice::evidence);
      voices_.resize(std::min(voices_.size(), kGroupsKept));
    }
  }

  void merge_likely(float least_odds) {
    const auto odds = [this](const Voice& a, const Voice& b, Encounters encounters) {
      return comparison_.odds_of_same(a, b, encounters);
    };
    merge_voices(voices_, count_encounters(samples_, chunks_, labels_, voices_.size()), odds,
                 least_odds);
    reassign();
  }

  void drop_brief_voices(float least) {
    std::ranges::stable_sort(voices_, std::greater(), &Voice::evidence);
    const std::vector<std::string> names = name_voices(voices_, comparison_.scale, known_);
    for (size_t i = voices_.size(); i-- > 1;) {
      if (voices_[i].evidence() < least && names[i].empty()) voices_.erase(voices_.begin() + i);
    }
    reassign();
  }

  void merge_down_to(size_t count) {
    const auto gain = [](const Voice& a, const Voice& b, Encounters) {
      return -loss_from_merging(a, b);
    };
    merge_voices(voices_, {}, gain, std::numeric_limits<float>::lowest(), count);
    reassign();
  }

  void reassign() {
    adopt(assign_to_voices(samples_, voices_, change_costs_, comparison_, yield_));
  }

  // Rebuilds the voices from these labels, leaving out those that no sample has.
  void adopt(std::vector<int> labels) {
    labels_ = std::move(labels);
    std::vector<int> renumbered(std::ranges::max(labels_) + 1, -1);
    voices_.clear();
    for (size_t i = 0; i < samples_.size(); ++i) {
      int& number = renumbered[labels_[i]];
      if (number < 0) {
        number = static_cast<int>(voices_.size());
        voices_.emplace_back();
      }
      labels_[i] = number;
      voices_[number].add(samples_[i]);
    }
  }

  std::span<const VoiceSample> samples_;
  std::span<const LocalLabels> chunks_;
  std::span<const KnownVoice> known_;
  const std::function<void()>& yield_;
  VoiceComparison comparison_{};
  std::vector<float> change_costs_;
  std::vector<Voice> voices_;
  std::vector<int> labels_;
};

}  // namespace

Clustering cluster_speakers(std::span<const VoiceSample> samples,
                            std::span<const LocalLabels> chunks, const VoiceScale& scale,
                            SpeakerCount count, std::span<const KnownVoice> known,
                            const std::function<void()>& yield) {
  if (count.min < 1 || count.max < count.min) {
    throw Error(ErrorKind::option, "speakers must be a range from 1 upwards, but is " +
                                       std::to_string(count.min) + " to " +
                                       std::to_string(count.max));
  }
  if (samples.empty()) return {};
  const size_t fewest = std::min(static_cast<size_t>(count.min), samples.size());
  return SpeakerSearch(samples, chunks, scale, known, yield).run(fewest, count.max);
}

}  // namespace harken
