#include "transcript/transcript.h"

#include <algorithm>

#include "text/words.h"

namespace harken {

void WrittenLanguages::add(const Segment& segment) {
  seconds_[segment.scores.language] += speaking_time(segment.text);
}

std::string WrittenLanguages::most() const {
  const auto most = std::ranges::max_element(seconds_, {}, [](auto& each) { return each.second; });
  return most == seconds_.end() ? "" : most->first;
}

Transcript join(std::vector<Transcript> parts) {
  Transcript whole;
  Summary& summary = whole.summary;
  WrittenLanguages written;
  std::map<std::string, double> votes;  // in seconds of speech
  double seconds = 0;
  for (auto& [segments, own] : parts) {
    for (Segment& segment : segments) {
      written.add(segment);
      seconds += segment.end - segment.start;
      votes[own.language.value_or("")] +=
          own.language_probability.value_or(0) * (segment.end - segment.start);
      segment.id = static_cast<int>(whole.segments.size());
      whole.segments.push_back(std::move(segment));
    }
    for (const std::string& warning : own.warnings) {
      if (!std::ranges::count(summary.warnings, warning)) summary.warnings.push_back(warning);
    }
    std::ranges::move(own.dropped, std::back_inserter(summary.dropped));
    std::ranges::move(own.turns, std::back_inserter(summary.turns));
    summary.duration = own.duration;
    summary.language = own.language;
    summary.language_probability = own.language_probability;
  }
  if (const std::string most = written.most(); !most.empty() && seconds > 0) {
    summary.language = most;
    summary.language_probability = votes[most] / seconds;
  }
  return whole;
}

}  // namespace harken
