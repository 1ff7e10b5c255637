#include "recognition/language_tracker.h"

#include <algorithm>
#include <numeric>

#include "audio/speech_map.h"

namespace harken {
namespace {

// In seconds. It takes most of a window of clear speech, and later votes seldom overturn it.
constexpr double kSettledLead = 15;

double total(std::span<const double> votes) { return std::reduce(votes.begin(), votes.end()); }

void add_vote(std::span<const float> probabilities, double speech_seconds,
              std::span<double> votes) {
  // Audio with no certain speech still has a small vote, in case there is no other.
  const double weight = std::max(speech_seconds, kVoiceFrameSeconds);
  for (size_t i = 0; i < probabilities.size(); ++i) votes[i] += probabilities[i] * weight;
}

bool has_settled_lead(std::vector<double> votes) {
  if (votes.size() == 1) return true;
  std::ranges::partial_sort(votes, votes.begin() + 2, std::greater());
  return votes[0] - votes[1] >= kSettledLead;
}

}  // namespace

LanguageTracker::LanguageTracker(const Settings& settings)
    : settings_(settings), votes_(settings.languages.size()), counted_(votes_) {
  for (size_t i = 0; i < votes_.size() && !settings.options.multilingual; ++i) {
    if (settings.languages[i].code == settings.options.main_language) votes_[i] = kSettledLead;
  }
  forget();
}

const Language& LanguageTracker::leader(Votes votes) const {
  // The first of the caller's languages starts a word ahead, since "sí" sounds just like "see".
  if (!settings_.options.languages.empty()) votes.front() += kWord;
  for (size_t i = 0; i < votes.size(); ++i) {
    if (settings_.languages[i].code == settings_.options.likely_language) votes[i] += kLongWord;
  }
  return settings_.languages[std::ranges::max_element(votes) - votes.begin()];
}

void LanguageTracker::choose(const Score& score, double speech_seconds) {
  if (!is_settled()) probabilities_ = score();
  standing_ = votes_;
  add_vote(probabilities_, speech_seconds, standing_);
  current_ = &leader(standing_);
}

void LanguageTracker::rescore(std::vector<float> probabilities) {
  if (!probabilities.empty()) probabilities_ = std::move(probabilities);
}

void LanguageTracker::vote(double speech_seconds) {
  if (!settings_.options.multilingual) add_vote(probabilities_, speech_seconds, votes_);
  count(probabilities_, speech_seconds);
  last_voted_ = current_;
}

void LanguageTracker::forget() {
  probabilities_.clear();
  standing_ = votes_;
  current_ = total(votes_) > 0 || is_settled() ? &leader(votes_) : last_voted_;
}

const Language& LanguageTracker::add(const Score& score, double speech_seconds) {
  choose(score, speech_seconds);
  vote(speech_seconds);
  forget();
  return *current_;
}

Certainty LanguageTracker::certainty() const {
  constexpr double kClearShare = 0.8;  // of the votes; accents and related languages get less
  constexpr double kLeastSeconds = 2;  // a single word can sound clearly like another language
  if (has_settled_lead(standing_)) return Certainty::decided;
  if (std::ranges::max(standing_) <= kClearShare * seconds()) return Certainty::unsure;
  return seconds() >= kLeastSeconds ? Certainty::decided : Certainty::likely;
}

double LanguageTracker::seconds() const { return total(standing_); }

bool LanguageTracker::is_settled() const { return has_settled_lead(votes_); }

bool LanguageTracker::is_outvoted() const {
  return total(votes_) > 0 && &leader(votes_) != current_;
}

void LanguageTracker::count(std::span<const float> probabilities, double speech_seconds) {
  add_vote(probabilities, speech_seconds, counted_);
}

double LanguageTracker::share(const Language& language) const {
  if (counted_.size() == 1) return 1;
  const double seconds = total(counted_);
  return seconds > 0 ? counted_[&language - settings_.languages.data()] / seconds : 0;
}

}  // namespace harken
