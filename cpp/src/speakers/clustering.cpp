#include "speakers/clustering.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "base/error.h"
#include "speakers/best_path.h"
#include "speakers/merging.h"

namespace harken {
namespace {

// Samples are grouped a block at a time, together with the largest groups so far.
constexpr size_t kBlockSamples = 256;
constexpr size_t kGroupsKept = 128;

// The first groups need this much more sameness, since their encounters are not yet known.
constexpr float kGroupMargin = 0.1F;
// A small voice close to a larger one is odd phrases of that person, and those add up as a
// recording goes on. So a voice's evidence, times how far its sameness is below the first figure,
// must reach the second times the root of the recording's evidence.
constexpr float kClearlySame = 0.5F;
constexpr float kLeastDistinction = 0.22F;
// In the units of VoiceComparison::fit. It is waived where the segmentation network heard a change.
constexpr float kCostOfChange = 0.12F;
// For a caller who knows of more speakers, the sameness that is needed rises to this. Beyond it, a
// missing speaker more likely said a word or two than hides in another's voice.
constexpr float kStrictest = 0.3F;
constexpr int kStricterTries = 3;

class SpeakerSearch {
 public:
  SpeakerSearch(std::span<const VoiceSample> samples, std::span<const LocalLabels> chunks,
                const VoiceScale& scale, std::span<const KnownVoice> known,
                const std::function<void()>& yield)
      : samples_(samples),
        chunks_(chunks),
        scale_(scale),
        known_(known),
        yield_(yield),
        comparison_(samples, scale) {
    for (const auto [as_one, as_two] : relate_neighbours(samples.size(), chunks)) {
      change_costs_.push_back(kCostOfChange * (1 - as_two / std::max(as_one + as_two, 1.0F)));
    }
    float total = 0;
    for (const VoiceSample& sample : samples) total += sample.evidence;
    least_distinction_ = kLeastDistinction * std::sqrt(total);
  }

  Clustering run(size_t fewest, size_t most) {
    find_voices(0);
    if (voices_.size() > most) merge_down_to(most);
    for (int step = 1; step <= kStricterTries && voices_.size() < fewest; ++step) {
      find_voices(kStrictest * step / kStricterTries);
      if (voices_.size() > fewest) merge_down_to(fewest);
    }
    while (voices_.size() < fewest) single_out_oddest();
    return {voices_, labels_};
  }

 private:
  void find_voices(float least_sameness) {
    const auto sameness = [this](const Voice& a, const Voice& b, Encounters encounters) {
      return comparison_.sameness(a, b, encounters);
    };
    voices_.clear();
    for (size_t first = 0; first < samples_.size(); first += kBlockSamples) {
      yield_();
      const size_t last = std::min(first + kBlockSamples, samples_.size());
      for (size_t i = first; i < last; ++i) voices_.emplace_back(samples_[i]);
      merge_voices(voices_, {}, sameness, least_sameness + kGroupMargin);
      std::ranges::stable_sort(voices_, std::greater(), &Voice::evidence);
      voices_.resize(std::min(voices_.size(), kGroupsKept));
    }
    reassign();
    // Voices that take over the odd phrases may then prove to be one.
    for (int round = 0; round < 2; ++round) {
      merge_voices(voices_, count_encounters(samples_, chunks_, labels_, voices_.size()), sameness,
                   least_sameness);
      drop_odd_phrases();
      reassign();
    }
  }

  void drop_odd_phrases() {
    std::ranges::stable_sort(voices_, std::greater(), &Voice::evidence);
    const std::vector<std::string> names = name_voices(voices_, scale_, known_);
    for (size_t i = voices_.size(); i-- > 1;) {
      float nearest = std::numeric_limits<float>::lowest();
      for (const Voice& larger : std::span(voices_).first(i)) {
        nearest = std::max(nearest, comparison_.sameness(voices_[i], larger));
      }
      const float distinction = voices_[i].evidence() * (kClearlySame - nearest);
      if (distinction < least_distinction_ && names[i].empty()) {
        voices_.erase(voices_.begin() + i);
      }
    }
  }

  // The loss is how much worse one mean fits the samples than two do. It grows with the evidence,
  // so the speakers who say most are the ones kept apart.
  void merge_down_to(size_t count) {
    const auto minus_loss = [](const Voice& a, const Voice& b, Encounters) {
      Voice both = a;
      both.add(b);
      return both.length() - a.length() - b.length();
    };
    merge_voices(voices_, {}, minus_loss, std::numeric_limits<float>::lowest(), count);
    reassign();
  }

  // Gives the sample that adds least to its voice a voice of its own.
  void single_out_oddest() {
    std::vector<int> sizes(voices_.size());
    for (const int label : labels_) ++sizes[label];
    std::vector<float> fits(samples_.size(), std::numeric_limits<float>::max());
    for (size_t i = 0; i < samples_.size(); ++i) {
      if (sizes[labels_[i]] > 1) fits[i] = comparison_.fit(samples_[i], voices_[labels_[i]]);
    }
    labels_[std::ranges::min_element(fits) - fits.begin()] = static_cast<int>(sizes.size());
    rebuild_voices();
  }

  // Finds the sequence of voices that fits the samples best, less the costs of its changes.
  void reassign() {
    labels_ = best_path(change_costs_, static_cast<int>(voices_.size()), [&](size_t i, int voice) {
      if (voice == 0 && i % kBlockSamples == 0) yield_();
      return comparison_.fit(samples_[i], voices_[voice]);
    });
    rebuild_voices();
  }

  // From the labels, leaving out the voices that no sample has.
  void rebuild_voices() {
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
  VoiceScale scale_;
  std::span<const KnownVoice> known_;
  const std::function<void()>& yield_;
  VoiceComparison comparison_;
  std::vector<float> change_costs_;
  float least_distinction_;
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
