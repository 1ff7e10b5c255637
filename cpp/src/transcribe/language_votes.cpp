#include "transcribe/language_votes.h"

#include <algorithm>

#include "decode/prompt.h"

namespace harken {
namespace {

constexpr double kSettledSeconds = 15;
// What is barely speech still counts a little, in case it is all there is.
constexpr double kMinWeight = 0.01;

}  // namespace

LanguageVotes::LanguageVotes(const Settings& settings)
    : settings_(settings), votes_(settings.languages.size()) {}

const Language& LanguageVotes::leader() const {
  return settings_.languages[std::ranges::max_element(votes_) - votes_.begin()];
}

const Language& LanguageVotes::listen(Model& model, std::shared_ptr<const EncodedAudio> audio,
                                      double speech_seconds, Call& call) {
  const bool each_window = settings_.options.multilingual;
  if (votes_.size() == 1 || (!each_window && std::ranges::max(votes_) >= kSettledSeconds)) {
    return leader();
  }
  const std::vector<float> probabilities =
      language_probabilities(model, std::move(audio), settings_.languages, call);
  for (size_t i = 0; i < votes_.size(); ++i) {
    votes_[i] += probabilities[i] * std::max(speech_seconds, kMinWeight);
  }
  if (!each_window) return leader();
  return settings_.languages[std::ranges::max_element(probabilities) - probabilities.begin()];
}

}  // namespace harken
