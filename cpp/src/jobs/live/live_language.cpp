#include "jobs/live/live_language.h"

#include "audio/speech_map.h"
#include "families/whisper/language_detection.h"

namespace harken {
namespace {

// In seconds of speech.
constexpr double kLeastSpeech = 2;
// Related languages may never part, so after this much the leader is taken.
constexpr double kAmpleSpeech = 6;

}  // namespace

LiveLanguage::LiveLanguage(const WindowDecoder& decoder)
    : decoder_(decoder), votes_(decoder), standing_(decoder) {
  forget();
}

bool LiveLanguage::is_sure() const {
  return standing_.settled() ||
         standing_.seconds() >= (standing_.is_sure() ? kLeastSpeech : kAmpleSpeech);
}

bool LiveLanguage::is_sure_enough_to_conclude() const {
  // With `multilingual`, later speech would tell nothing about this.
  return is_sure() || standing_.is_sure() || decoder_.options().multilingual;
}

void LiveLanguage::tally(double speech_seconds) {
  standing_ = votes_;
  standing_.add(probabilities_, speech_seconds);
  current_ = &standing_.leader();
}

void LiveLanguage::choose(const AudioSpan& audio,
                          const std::shared_ptr<const EncodedAudio>& encoded, Call& call) {
  const bool needs_whole_window = decoder_.engine().bundle().manifest().cache_hides_language &&
                                  encoded->frames() < kWindowFrames;
  // That costs several ordinary passes, so it is not repeated once the language is sure.
  const bool is_known =
      votes_.settled() || (needs_whole_window && is_sure() && !probabilities_.empty());
  if (!is_known) {
    probabilities_ = language_probabilities(
        decoder_.engine(), needs_whole_window ? call.encode(audio.samples, false) : encoded,
        decoder_.settings().languages, call);
  }
  tally(SpeechMap(audio.speech).seconds_above(SpeechMap::kCertain));
}

void LiveLanguage::choose(WindowJob& job, double speech_seconds, Call& call) {
  if (!votes_.settled()) probabilities_ = votes_.score(job, call);
  tally(speech_seconds);
}

void LiveLanguage::update(std::vector<float> probabilities) {
  if (!probabilities.empty()) probabilities_ = std::move(probabilities);
}

void LiveLanguage::commit(double speech_seconds) {
  if (!decoder_.options().multilingual) votes_.add(probabilities_, speech_seconds);
  spoken_ = current_;
}

void LiveLanguage::forget() {
  probabilities_.clear();
  standing_ = votes_;
  current_ = votes_.seconds() > 0 || votes_.settled() ? &votes_.leader() : spoken_;
}

}  // namespace harken
