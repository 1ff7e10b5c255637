#include "speakers/clustering.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <string>
#include <utility>

#include "base/error.h"
#include "speakers/assignment.h"
#include "speakers/merging.h"

namespace harken {
namespace {

// Samples are grouped a block at a time, together with the largest groups so far.
constexpr size_t kBlockSamples = 256;
constexpr size_t kGroupsKept = 128;
// The first groups mix speakers, so doubtful merges wait until the samples have been reassigned.
constexpr float kFirstPassMargin = 0.07F;
constexpr int kSplitRounds = 6;

// A voice with less evidence, in seconds, is a cough or an odd phrase.
constexpr float kLeastEvidence = 1.5F;
// In a long recording, odd phrases add up to spurious voices. So beyond this many seconds, the
// evidence that a voice needs grows with the square root of the length.
constexpr float kOrdinaryLength = 300;

// The mean cosine between a sample of `a` and a sample of `b`.
float mean_similarity(const Voice& a, const Voice& b) {
  return embedding_dot(a.sum(), b.sum()) / (a.evidence() * b.evidence());
}

// How much worse one mean fits the samples than two do. It grows with the evidence, so when the
// caller limits the count, the speakers who say most are the ones kept apart.
float loss_from_merging(const Voice& a, const Voice& b) {
  Voice both = a;
  both.add(b);
  return a.length() + b.length() - both.length();
}

float evidence_unit_for(std::span<const VoiceSample> samples) {
  float total = 0;
  for (const VoiceSample& sample : samples) total += sample.evidence;
  return std::sqrt(std::max(total / kOrdinaryLength, 1.0F));
}

bool has_more_evidence(const Voice& a, const Voice& b) { return a.evidence() > b.evidence(); }

class SpeakerSearch {
 public:
  SpeakerSearch(std::span<const VoiceSample> samples, const VoiceScale& scale,
                const std::function<void()>& yield)
      : samples_(samples),
        scale_(scale),
        evidence_unit_(evidence_unit_for(samples)),
        yield_(yield) {}

  std::vector<int> run(size_t fewest, size_t most) {
    group_samples();
    refine(scale_.same_speaker + kFirstPassMargin);
    refine(scale_.same_speaker);
    if (voices_.size() > most) merge_down_to(most);
    if (voices_.size() < fewest) split_up_to(fewest);
    return labels_;
  }

 private:
  // The samples that would leave a voice for a new one, and how much the fit would improve.
  struct Split {
    std::vector<size_t> moved;
    float gain = std::numeric_limits<float>::lowest();
  };

  void group_samples() {
    for (size_t first = 0; first < samples_.size(); first += kBlockSamples) {
      yield_();
      const size_t last = std::min(first + kBlockSamples, samples_.size());
      for (size_t i = first; i < last; ++i) voices_.emplace_back(samples_[i]);
      merge_voices(voices_, mean_similarity, scale_.same_group);
      std::stable_sort(voices_.begin(), voices_.end(), has_more_evidence);
      voices_.resize(std::min(voices_.size(), kGroupsKept));
    }
  }

  // The cosine between the two means, corrected for noise. Uncorrected, a voice with little speech
  // looks unlike every other.
  float denoised_similarity(const Voice& a, const Voice& b) const {
    const auto clean_length = [&](const Voice& voice) {
      const float evidence = std::max(voice.evidence() / evidence_unit_, 1.0F);
      return voice.length() / std::sqrt(1 + scale_.noise_seconds / evidence);
    };
    return embedding_dot(a.sum(), b.sum()) / (clean_length(a) * clean_length(b));
  }

  void refine(float threshold) {
    merge_voices(
        voices_, [&](const Voice& a, const Voice& b) { return denoised_similarity(a, b); },
        threshold);
    std::stable_sort(voices_.begin(), voices_.end(), has_more_evidence);
    while (voices_.size() > 1 && voices_.back().evidence() < kLeastEvidence * evidence_unit_) {
      voices_.pop_back();
    }
    adopt(assign());
  }

  std::vector<int> assign() const {
    return assign_to_voices(samples_, voices_, scale_.change_cost, yield_);
  }

  // Rebuilds the voices from these labels, leaving out those that no sample has.
  void adopt(std::vector<int> labels) {
    labels_ = std::move(labels);
    std::vector<int> renumbered(*std::max_element(labels_.begin(), labels_.end()) + 1, -1);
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

  void merge_down_to(size_t count) {
    merge_voices(
        voices_, [](const Voice& a, const Voice& b) { return -loss_from_merging(a, b); },
        std::numeric_limits<float>::lowest(), count);
    adopt(assign());
  }

  // There must be at least `count` samples.
  void split_up_to(size_t count) {
    while (voices_.size() < count) {
      Split best;
      for (size_t voice = 0; voice < voices_.size(); ++voice) {
        Split split = best_split(static_cast<int>(voice));
        if (split.gain > best.gain) best = std::move(split);
      }
      for (const size_t i : best.moved) labels_[i] = static_cast<int>(voices_.size());
      adopt(labels_);
    }
    // Smoothing over time may leave a voice with no samples. Reaching `count` matters more.
    const std::vector<int> unsmoothed = labels_;
    adopt(assign());
    if (voices_.size() < count) adopt(unsmoothed);
  }

  // 2-means, starting from the voice itself and from its least typical sample.
  Split best_split(int voice) const {
    std::vector<size_t> members;
    for (size_t i = 0; i < samples_.size(); ++i) {
      if (labels_[i] == voice) members.push_back(i);
    }
    if (members.size() < 2) return {};

    const auto outlier_score = [&](size_t i) {
      return samples_[i].evidence * (1 - cosine_similarity(samples_[i], voices_[voice]));
    };
    const size_t oddest =
        *std::max_element(members.begin(), members.end(),
                          [&](size_t a, size_t b) { return outlier_score(a) < outlier_score(b); });
    Split split{{oddest}, 0};
    Voice leaving(samples_[oddest]);
    Voice staying = voices_[voice];
    for (int round = 0; round < kSplitRounds; ++round) {
      yield_();
      std::vector<float> margins;
      margins.reserve(members.size());
      for (const size_t i : members) {
        margins.push_back(cosine_similarity(samples_[i], leaving) -
                          cosine_similarity(samples_[i], staying));
      }
      // A centre made of one sample attracts only that sample, so the first cut is made at the
      // mean.
      const float cut =
          round > 0 ? 0 : std::accumulate(margins.begin(), margins.end(), 0.0F) / members.size();
      std::vector<size_t> moved;
      leaving = staying = Voice();
      for (size_t m = 0; m < members.size(); ++m) {
        if (margins[m] > cut) moved.push_back(members[m]);
        (margins[m] > cut ? leaving : staying).add(samples_[members[m]]);
      }
      if (moved.empty() || moved.size() == members.size()) break;
      split = {std::move(moved), loss_from_merging(leaving, staying)};
    }
    return split;
  }

  std::span<const VoiceSample> samples_;
  VoiceScale scale_;
  float evidence_unit_;
  const std::function<void()>& yield_;
  std::vector<Voice> voices_;
  std::vector<int> labels_;
};

}  // namespace

std::vector<int> cluster_speakers(std::span<const VoiceSample> samples, const VoiceScale& scale,
                                  SpeakerCount count, const std::function<void()>& yield) {
  if (count.min < 1 || count.max < count.min) {
    throw Error(ErrorKind::option, "speakers must be a range from 1 upwards, but is " +
                                       std::to_string(count.min) + " to " +
                                       std::to_string(count.max));
  }
  if (samples.empty()) return {};
  const size_t fewest = std::min(static_cast<size_t>(count.min), samples.size());
  return SpeakerSearch(samples, scale, yield).run(fewest, count.max);
}

}  // namespace harken
