#include "speakers/history.h"

#include <algorithm>
#include <map>
#include <utility>

#include "audio/sample_rate.h"

namespace harken {
namespace {

constexpr size_t kSamplesKept = 250;
// Each moment is judged by about two chunks.
constexpr int64_t kChunkSpacing = to_samples(5);

}  // namespace

void SpeakerHistory::hear(std::vector<VoiceSample> fresh, const Chunk* chunk,
                          const VoiceScale& scale) {
  std::ranges::move(fresh, std::back_inserter(samples_));
  if (chunk) {
    const size_t count = chunks_.size();
    const auto end = [](const Chunk& of) { return of.sample_at(of.frames()); };
    if (count > 1 && end(chunks_[count - 1]) - end(chunks_[count - 2]) < kChunkSpacing) {
      chunks_.pop_back();
    }
    std::erase_if(chunks_, [&](const Chunk& old) { return label_samples(old, samples_).empty(); });
    chunks_.push_back(*chunk);
  }
  std::vector<LocalLabels> labels;
  labels.reserve(chunks_.size());
  for (const Chunk& each : chunks_) labels.push_back(label_samples(each, samples_));
  found_ = cluster_speakers(samples_, labels, scale, {1, most_speakers_}, known_, [] {});
  number_voices();

  std::vector<std::string> before;
  before.reserve(numbers_.size());
  for (const int number : numbers_) {
    before.push_back(number == kUnnumbered ? "" : names_of_numbers_[number]);
  }
  names_ = name_voices(found_.voices, scale, known_, before);
}

void SpeakerHistory::number_voices() {
  std::map<std::pair<int, int>, float> votes;  // by voice and number
  for (size_t i = 0; i < shown_as_.size(); ++i) {
    if (shown_as_[i] != kUnnumbered)
      votes[{found_.voice_of[i], shown_as_[i]}] += samples_[i].evidence;
  }
  for (size_t i = shown_as_.size(); i < samples_.size(); ++i) {
    for (const auto& [time, number] : unsettled_) {
      const double shared = shared_seconds(time, samples_[i].time);
      if (shared > 0) votes[{found_.voice_of[i], number}] += static_cast<float>(shared);
    }
  }
  std::vector<std::pair<std::pair<int, int>, float>> ranked(votes.begin(), votes.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& vote) { return vote.second; });
  numbers_.assign(found_.voices.size(), kUnnumbered);
  for (const auto& [pair, evidence] : ranked) {
    const auto [voice, number] = pair;
    if (numbers_[voice] == kUnnumbered && std::ranges::count(numbers_, number) == 0) {
      numbers_[voice] = number;
    }
  }
}

Speaker SpeakerHistory::speaker_of(int voice) {
  int& number = numbers_[voice];
  if (number == kUnnumbered) {
    number = free_number();
    names_of_numbers_.resize(std::max<size_t>(names_of_numbers_.size(), number + 1));
  }
  names_of_numbers_[number] = names_[voice];
  return names_[voice].empty() ? numbered_speaker(number) : Speaker{number, names_[voice]};
}

// At the limit, a voice takes a number that no other has now.
int SpeakerHistory::free_number() const {
  if (std::ssize(names_of_numbers_) < most_speakers_)
    return static_cast<int>(names_of_numbers_.size());
  int number = 0;
  while (std::ranges::count(numbers_, number) > 0) ++number;
  return number;
}

void SpeakerHistory::keep_until(double time) {
  for (size_t i = shown_as_.size(); i < samples_.size() && samples_[i].time.end <= time; ++i) {
    shown_as_.push_back(kUnnumbered);
  }
  unsettled_.clear();
  for (size_t i = shown_as_.size(); i < samples_.size(); ++i) {
    const int number = numbers_[found_.voice_of[i]];
    if (number != kUnnumbered) unsettled_.emplace_back(samples_[i].time, number);
  }
  samples_.resize(shown_as_.size());
  found_.voice_of.resize(shown_as_.size());
  for (size_t i = 0; i < shown_as_.size(); ++i) {
    if (shown_as_[i] == kUnnumbered) shown_as_[i] = numbers_[found_.voice_of[i]];
  }
  while (samples_.size() > kSamplesKept) forget_oldest();
}

// Of the voice that has most samples, so that someone who has long been silent is still known.
void SpeakerHistory::forget_oldest() {
  std::vector<int> counts(found_.voices.size());
  for (const int voice : found_.voice_of) ++counts[voice];
  const auto voice = std::ranges::max_element(counts) - counts.begin();
  const auto index = std::ranges::find(found_.voice_of, voice) - found_.voice_of.begin();
  samples_.erase(samples_.begin() + index);
  shown_as_.erase(shown_as_.begin() + index);
  found_.voice_of.erase(found_.voice_of.begin() + index);
}

}  // namespace harken
