#include "jobs/file/recording_language.h"

#include <algorithm>

namespace harken {

bool RecordingLanguage::hear(WindowJob& job, double speech_seconds, Call& call) {
  if (recognizer_.options().multilingual) votes_ = LanguageVotes(recognizer_);
  if (votes_.settled()) return false;
  const std::vector<float> probabilities = job.score_languages(call);
  votes_.add(probabilities, speech_seconds);
  all_votes_.add(probabilities, speech_seconds);
  return true;
}

bool RecordingLanguage::is_decided() const {
  return recognizer_.options().multilingual || votes_.is_decided();
}

void RecordingLanguage::add_late_vote(std::span<const float> probabilities, double speech_seconds) {
  all_votes_.add(probabilities, speech_seconds);
}

void RecordingLanguage::add_text(const Segment& segment) {
  written_seconds_[segment.scores.language] += segment.end - segment.start;
}

void RecordingLanguage::report(Summary& summary) const {
  const std::vector<Language>& languages = recognizer_.settings().languages;
  const Language* most = languages.size() == 1 ? languages.data() : nullptr;
  double most_seconds = -1;
  for (const Language& language : languages) {
    const auto written = written_seconds_.find(language.code);
    if (written == written_seconds_.end() || written->second <= most_seconds) continue;
    most = &language;
    most_seconds = written->second;
  }
  if (most == nullptr || most->code.empty()) return;
  summary.language = most->code;
  summary.language_probability = all_votes_.share(*most);
}

}  // namespace harken
