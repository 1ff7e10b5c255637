#include "families/whisper/language_votes.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "families/whisper/language_detection.h"

namespace harken {
namespace {

// The two highest values, the highest first.
template <class T>
std::pair<T, T> top_two(std::vector<T> values) {
  values.push_back(0);
  std::ranges::partial_sort(values, values.begin() + 2, std::greater());
  return {values[0], values[1]};
}

}  // namespace

LanguageVotes::LanguageVotes(const WindowDecoder& decoder)
    : decoder_(&decoder), votes_(decoder.settings().languages.size()) {}

std::vector<float> LanguageVotes::score(WindowJob& job, Call& call) const {
  constexpr float kClearLead = 2.5;
  Engine& engine = decoder_->engine();
  const std::vector<Language>& languages = decoder_->settings().languages;
  if (languages.size() == 1) return {1};
  if (job.audio()->frames() < kWindowFrames && !engine.bundle().manifest().cache_hides_language) {
    std::vector<float> probabilities = language_probabilities(engine, job.audio(), languages, call);
    // The silence cache shifts the scores a little, which must not decide a close call.
    const auto [first, second] = top_two(probabilities);
    if (first >= kClearLead * second) return probabilities;
  }
  return language_probabilities(engine, job.audio_without_silence_cache(call), languages, call);
}

void LanguageVotes::add(std::span<const float> probabilities, double speech_seconds) {
  // A window with almost no speech still gets a small vote, in case there is no other.
  constexpr double kMinWeight = 0.01;
  for (size_t i = 0; i < probabilities.size(); ++i) {
    votes_[i] += probabilities[i] * std::max(speech_seconds, kMinWeight);
  }
}

const Language& LanguageVotes::leader() const {
  return decoder_->settings().languages[std::ranges::max_element(votes_) - votes_.begin()];
}

double LanguageVotes::seconds() const { return std::reduce(votes_.begin(), votes_.end()); }

double LanguageVotes::share(const Language& language) const {
  if (votes_.size() == 1) return 1;
  return seconds() > 0 ? votes_[&language - decoder_->settings().languages.data()] / seconds() : 0;
}

bool LanguageVotes::is_sure() const {
  constexpr double kClearShare = 0.8;
  constexpr double kClearLeadSeconds = 4;
  const auto [first, second] = top_two(votes_);
  return share(leader()) >= kClearShare || first - second >= kClearLeadSeconds;
}

bool LanguageVotes::settled() const {
  constexpr double kSettledLeadSeconds = 15;
  const auto [first, second] = top_two(votes_);
  return votes_.size() == 1 || first - second >= kSettledLeadSeconds;
}

}  // namespace harken
