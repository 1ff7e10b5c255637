#include "jobs/live/live_language.h"

#include "audio/speech_map.h"

namespace harken {

LiveLanguage::LiveLanguage(const Recognizer& recognizer)
    : recognizer_(recognizer), votes_(recognizer), standing_(recognizer) {
  forget();
}

bool LiveLanguage::is_sure() const {
  // Related languages may never part, so after this much speech the leader is taken.
  constexpr double kAmpleSeconds = 6;
  return standing_.is_decided() || standing_.seconds() >= kAmpleSeconds;
}

bool LiveLanguage::is_sure_enough_to_conclude() const {
  // With `multilingual`, later speech would tell nothing about this.
  return is_sure() || standing_.is_sure() || recognizer_.options().multilingual;
}

void LiveLanguage::tally(double speech_seconds) {
  standing_ = votes_;
  standing_.add(probabilities_, speech_seconds);
  current_ = &standing_.leader();
}

void LiveLanguage::choose(const AudioSpan& audio, LiveDecoding& decoding, Call& call) {
  if (!votes_.settled()) probabilities_ = decoding.score_languages(call);
  tally(SpeechMap(audio.speech).seconds_above(SpeechMap::kCertain));
}

void LiveLanguage::choose(WindowJob& job, double speech_seconds, Call& call) {
  if (!votes_.settled()) probabilities_ = job.score_languages(call);
  tally(speech_seconds);
}

void LiveLanguage::update(std::vector<float> probabilities) {
  if (!probabilities.empty()) probabilities_ = std::move(probabilities);
}

void LiveLanguage::commit(double speech_seconds) {
  if (!recognizer_.options().multilingual) votes_.add(probabilities_, speech_seconds);
  spoken_ = current_;
}

void LiveLanguage::forget() {
  probabilities_.clear();
  standing_ = votes_;
  current_ = votes_.seconds() > 0 || votes_.settled() ? &votes_.leader() : spoken_;
}

}  // namespace harken
