#include "recognition/language_votes.h"

#include <algorithm>
#include <numeric>

namespace harken {
namespace {

// How far the highest vote is ahead of the next.
double lead_of(std::span<const double> votes) {
  double first = 0;
  double second = 0;
  for (const double vote : votes) {
    second = std::max(second, std::min(first, vote));
    first = std::max(first, vote);
  }
  return first - second;
}

}  // namespace

LanguageVotes::LanguageVotes(const Recognizer& recognizer)
    : recognizer_(&recognizer), votes_(recognizer.settings().languages.size()) {}

void LanguageVotes::add(std::span<const float> probabilities, double speech_seconds) {
  // A window with almost no speech still gets a small vote, in case there is no other.
  constexpr double kMinWeight = 0.01;
  for (size_t i = 0; i < probabilities.size(); ++i) {
    votes_[i] += probabilities[i] * std::max(speech_seconds, kMinWeight);
  }
}

const Language& LanguageVotes::leader() const {
  return recognizer_->settings().languages[std::ranges::max_element(votes_) - votes_.begin()];
}

double LanguageVotes::seconds() const { return std::reduce(votes_.begin(), votes_.end()); }

double LanguageVotes::share(const Language& language) const {
  if (votes_.size() == 1) return 1;
  return seconds() > 0 ? votes_[&language - recognizer_->settings().languages.data()] / seconds()
                       : 0;
}

bool LanguageVotes::is_sure() const {
  constexpr double kClearShare = 0.8;
  constexpr double kClearLeadSeconds = 4;
  return share(leader()) >= kClearShare || lead_of(votes_) >= kClearLeadSeconds;
}

bool LanguageVotes::is_decided() const {
  constexpr double kLeastSeconds = 2;
  return settled() || (is_sure() && seconds() >= kLeastSeconds);
}

bool LanguageVotes::settled() const {
  constexpr double kSettledLeadSeconds = 15;
  return votes_.size() == 1 || lead_of(votes_) >= kSettledLeadSeconds;
}

}  // namespace harken
