#include "families/whisper/guards.h"

#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/error.h"
#include "text/words.h"

namespace harken {
namespace {

bool repeats(const Attempt& attempt, const std::optional<double>& threshold) {
  return threshold && (attempt.hypothesis.ending == Ending::loop ||
                       attempt.scores.compression_ratio > *threshold);
}

bool improbable(const Attempt& attempt, const Options& options) {
  return options.logprob_threshold && attempt.scores.avg_logprob < *options.logprob_threshold;
}

// A lone word has a low mean log-probability even when it is right, since its timestamps and
// punctuation are uncertain. Sampling would only swap it for a commoner phrase, so it is scored as
// if it had at least kMinTokens tokens.
bool worth_retrying(const Attempt& attempt, const Options& options) {
  constexpr double kMinTokens = 10;
  return improbable(attempt, options) &&
         attempt.hypothesis.logprob_sum / kMinTokens < options.logprob_threshold;
}

// Only for audio in which the voice-activity detector is not sure of speech.
bool is_noise(const Attempt& attempt, const SpeechMap& speech, bool trusts_vad,
              const Options& options) {
  if (!options.no_speech_threshold) return false;
  const double silence = attempt.scores.no_speech_prob / *options.no_speech_threshold;
  const bool repetition = repeats(attempt, options.compression_ratio_threshold);
  // Whisper's own rule needs both a high no-speech score and poor text. When the detector can be
  // trusted and doubts the audio too, either is enough.
  if (!trusts_vad) return silence > 1 && (repetition || improbable(attempt, options));
  // A clearly spoken lone word is often improbable, so keep it if the no-speech score is low.
  const bool brief_word = speech.has_clear_voice() && silence < 2.0 / 3;
  return speech.is_faint_burst() || silence > 1 || repetition ||
         (improbable(attempt, options) && !brief_word);
}

}  // namespace

double compression_ratio(std::string_view text) {
  uLongf size = compressBound(text.size());
  std::vector<Bytef> compressed(size);
  if (compress(compressed.data(), &size, reinterpret_cast<const Bytef*>(text.data()),
               text.size()) != Z_OK) {
    throw Error(ErrorKind::runtime, "out of memory");
  }
  return static_cast<double>(text.size()) / static_cast<double>(size);
}

Fault find_fault(const Attempt& attempt, const SpeechMap& speech, bool trusts_vad,
                 const Options& options) {
  if (speech.evidence() != Evidence::sure && is_noise(attempt, speech, trusts_vad, options)) {
    return Fault::no_speech;
  }
  if (repeats(attempt, options.compression_ratio_threshold)) return Fault::repetition;
  const bool retry = worth_retrying(attempt, options);
  // Sampling can run on to the token limit, and then not even its first segments are worth keeping.
  const bool sampled_to_limit = retry && attempt.scores.temperature > 0;
  if (attempt.hypothesis.ending == Ending::token_limit && !sampled_to_limit)
    return Fault::token_limit;
  return retry ? Fault::improbable : Fault::none;
}

bool may_be_noise(const Attempt& attempt, const SpeechMap& speech, const Options& options) {
  return options.no_speech_threshold && speech.evidence() != Evidence::sure &&
         improbable(attempt, options);
}

bool is_detector_artefact(std::span<const float> samples, Network& detector) {
  constexpr double kMinSeconds = 0.06;
  std::vector<float> delayed(kVoiceFrame / 2);
  delayed.insert(delayed.end(), samples.begin(), samples.end());
  std::vector<float> scores;
  VoiceActivity(detector).score(delayed, scores);
  return SpeechMap(scores).seconds_above(SpeechMap::kClear) < kMinSeconds;
}

const Attempt* least_faulty(std::span<const Attempt> attempts, const Options& options) {
  const bool looped = repeats(attempts.front(), options.compression_ratio_hallucination_threshold);
  const Attempt* best = nullptr;
  for (const Attempt& attempt : attempts) {
    if (repeats(attempt, options.compression_ratio_hallucination_threshold)) continue;
    // A high temperature breaks any loop, but what it writes instead is random.
    if (looped && attempt.scores.temperature > 0 && improbable(attempt, options)) continue;
    if (!best || attempt.scores.avg_logprob > best->scores.avg_logprob) best = &attempt;
  }
  return best;
}

bool skips_speech(std::span<const TokenSegment> segments, const Tokenizer& tokenizer,
                  const SpeechMap& speech, double start) {
  // Ordinary speech has 12 to 40, depending on the script.
  constexpr double kMinBytesPerSecond = 5;
  constexpr double kMinSeconds = 3;
  if (segments.empty()) {
    return speech.seconds_above(SpeechMap::kCertain) >= kMinSeconds / 2;
  }
  return std::ranges::any_of(segments, [&](const TokenSegment& segment) {
    const double seconds =
        speech.seconds_above(SpeechMap::kCertain, voice_frames(segment.time.start - start),
                             voice_frames(segment.time.end - start));
    const auto bytes = static_cast<double>(tokenizer.decode(token_ids(segment.tokens)).size());
    return seconds >= kMinSeconds && bytes < kMinBytesPerSecond * seconds;
  });
}

void drop_unspoken_ending(TokenSegment& segment, const Tokenizer& tokenizer, double audio_end) {
  constexpr double kFastestWord = 0.06;  // seconds
  constexpr int kMinWords = 3;           // fewer may be an alignment error
  const std::vector<WordSpan> words = split_words(tokenizer, token_ids(segment.tokens));
  const int count = static_cast<int>(words.size());
  // The invented words start where the time left falls furthest short of what they need.
  int first_invented = count;
  double worst = 0;
  for (int i = 1; i + kMinWords <= count; ++i) {
    const double lack =
        (count - i) * kFastestWord - (audio_end - segment.tokens[words[i].first].time.start);
    if (lack <= worst) continue;
    worst = lack;
    first_invented = i;
  }
  if (first_invented < count) segment.tokens.resize(words[first_invented].first);
}

}  // namespace harken
