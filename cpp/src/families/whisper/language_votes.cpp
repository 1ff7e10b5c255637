#include "families/whisper/language_votes.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "families/whisper/language_detection.h"

namespace harken {
namespace {

constexpr double kSettledSeconds = 15;
// A window with almost no speech still gets a small vote, in case there is no other.
constexpr double kMinWeight = 0.01;

bool is_close(std::vector<float> probabilities) {
  constexpr float kClearLead = 2.5;
  std::ranges::partial_sort(probabilities, probabilities.begin() + 2, std::greater());
  return probabilities[0] < kClearLead * probabilities[1];
}

}  // namespace

LanguageVotes::LanguageVotes(const WindowDecoder& decoder)
    : decoder_(decoder), settings_(decoder.settings()), votes_(settings_.languages.size()) {}

const Language& LanguageVotes::leader() const {
  return settings_.languages[std::ranges::max_element(votes_) - votes_.begin()];
}

const Language& LanguageVotes::detect(WindowJob& job, double speech_seconds, Call& call) {
  if (settled()) return leader();
  std::vector<float> probabilities =
      language_probabilities(decoder_.engine(), job.audio(), settings_.languages, call);
  // The silence cache shifts the scores a little, which must not decide a close call.
  if (job.audio()->frames() < kWindowFrames &&
      (decoder_.engine().bundle().manifest().cache_hides_language || is_close(probabilities))) {
    probabilities = language_probabilities(decoder_.engine(), job.audio_without_silence_cache(call),
                                           settings_.languages, call);
  }
  const Language* language = tally(probabilities, speech_seconds).language;
  add(probabilities, speech_seconds);
  return *language;
}

bool LanguageVotes::settled() const {
  return votes_.size() == 1 ||
         (!settings_.options.multilingual && std::ranges::max(votes_) >= kSettledSeconds);
}

LanguageVotes::Tally LanguageVotes::tally(std::span<const float> probabilities,
                                          double speech_seconds) const {
  LanguageVotes trial = settings_.options.multilingual ? LanguageVotes(decoder_) : *this;
  trial.add(probabilities, speech_seconds);
  const double seconds = std::reduce(trial.votes_.begin(), trial.votes_.end());
  return {&trial.leader(), static_cast<float>(std::ranges::max(trial.votes_) / seconds), seconds};
}

void LanguageVotes::add(std::span<const float> probabilities, double speech_seconds) {
  for (size_t i = 0; i < votes_.size(); ++i) {
    votes_[i] += probabilities[i] * std::max(speech_seconds, kMinWeight);
  }
}

}  // namespace harken
