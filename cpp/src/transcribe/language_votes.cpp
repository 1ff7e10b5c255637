#include "transcribe/language_votes.h"

#include <algorithm>
#include <functional>

#include "decode/prompt.h"

namespace harken {
namespace {

constexpr double kSettledSeconds = 15;
// What is barely speech still counts a little, in case it is all there is.
constexpr double kMinWeight = 0.01;

bool is_close(std::vector<float> probabilities) {
  constexpr float kClearLead = 2.5;
  std::ranges::partial_sort(probabilities, probabilities.begin() + 2, std::greater());
  return probabilities[0] < kClearLead * probabilities[1];
}

}  // namespace

LanguageVotes::LanguageVotes(const Settings& settings)
    : settings_(settings), votes_(settings.languages.size()) {}

const Language& LanguageVotes::leader() const {
  return settings_.languages[std::ranges::max_element(votes_) - votes_.begin()];
}

const Language& LanguageVotes::listen(Model& model, WindowJob& job, double speech_seconds,
                                      Call& call) {
  const bool each_window = settings_.options.multilingual;
  if (votes_.size() == 1 || (!each_window && std::ranges::max(votes_) >= kSettledSeconds)) {
    return leader();
  }
  std::vector<float> probabilities =
      language_probabilities(model, job.audio(), settings_.languages, call);
  // The silence cache shifts the scores a little, which must not decide a close call.
  if (job.audio()->frames() < kWindowFrames && is_close(probabilities)) {
    probabilities = language_probabilities(model, job.exact_audio(call), settings_.languages, call);
  }
  for (size_t i = 0; i < votes_.size(); ++i) {
    votes_[i] += probabilities[i] * std::max(speech_seconds, kMinWeight);
  }
  if (!each_window) return leader();
  return settings_.languages[std::ranges::max_element(probabilities) - probabilities.begin()];
}

}  // namespace harken
