#include "jobs/live/held_utterances.h"

#include <algorithm>
#include <limits>

#include "recognition/language_tracker.h"
#include "recognition/noise.h"

namespace harken {

void HeldUtterances::add(AudioWindow audio, const Language& language, PassResult pass) {
  held_.push_back({std::move(audio), &language, std::move(pass)});
}

bool HeldUtterances::is_full() const {
  return std::ranges::count_if(held_, [](const Held& held) {
           return !held.pass.tentative.empty();
         }) >= LanguageTracker::kMostWaiting;
}

double HeldUtterances::start() const {
  return held_.empty() ? std::numeric_limits<double>::infinity()
                       : to_seconds(held_.front().audio.start);
}

std::vector<LiveWord> HeldUtterances::words() const {
  std::vector<LiveWord> words;
  for (const Held& held : held_) std::ranges::copy(held.pass.tentative, std::back_inserter(words));
  return words;
}

void HeldUtterances::confirm(const Language* language, Expectation expected, Call& call) {
  for (; !held_.empty(); held_.pop_front()) {
    WindowJob job(recognizer_, held_.front().audio, call);
    const PassResult result = run_as_file(
        recognizer_, job, language ? *language : *held_.front().language, expected, call);
    writer_.confirm(result.tentative, result.scores);
    writer_.drop(result.dropped);
    for (const TextWarning& warning : result.warnings) writer_.warn(warning.message());
    writer_.end_utterance();
  }
}

void HeldUtterances::expire(double now) {
  std::erase_if(held_, [&](const Held& held) {
    const bool is_over =
        held.pass.tentative.empty() && now > held.audio.span().time().end + kLoneReplySeconds;
    if (is_over) writer_.drop(held.pass.dropped);
    return is_over;
  });
}

}  // namespace harken
