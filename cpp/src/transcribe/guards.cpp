#include "transcribe/guards.h"

#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "error.h"
#include "text/utf8.h"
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

// A lone word has a low mean even when it is right, since its timestamps and punctuation are open
// choices. Sampling would only swap it for a commoner phrase, so it is scored as if it were longer.
bool worth_retrying(const Attempt& attempt, const Options& options) {
  constexpr double kMinTokens = 10;
  return improbable(attempt, options) &&
         attempt.hypothesis.logprob_sum / kMinTokens < options.logprob_threshold;
}

// For audio that the detector is not sure of.
bool is_noise(const Attempt& attempt, const SpeechMap& speech, bool heed_detector,
              const Options& options) {
  if (!options.no_speech_threshold) return false;
  const double silence = attempt.scores.no_speech_prob / *options.no_speech_threshold;
  const bool repetition = repeats(attempt, options.compression_ratio_threshold);
  // Whisper's own rule needs both signs. With the detector's doubt as well, one is enough.
  if (!heed_detector) return silence > 1 && (repetition || improbable(attempt, options));
  // A clear word is often improbable on its own; the no-speech score then has to speak for it.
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

Attempt attempt_of(const Search& search, const Tokenizer& tokenizer, double start,
                   double temperature, const std::string& language) {
  Attempt attempt{search.best(), {}};
  std::string text;
  for (const DecodedToken& token : attempt.hypothesis.tokens) text += tokenizer.bytes(token.id);
  text.erase(0, text.find_first_not_of(' '));
  attempt.scores = {
      .seek = std::llround(start * kSampleRate) / LogMel::kHop,
      .temperature = temperature,
      .avg_logprob = attempt.hypothesis.mean_logprob(),
      .compression_ratio = compression_ratio(valid_utf8(text)),
      .no_speech_prob = search.no_speech_probability(),
      .language = language,
  };
  return attempt;
}

Fault find_fault(const Attempt& attempt, const SpeechMap& speech, bool heed_detector,
                 const Options& options) {
  if (speech.evidence() != Evidence::sure && is_noise(attempt, speech, heed_detector, options)) {
    return Fault::no_speech;
  }
  if (repeats(attempt, options.compression_ratio_threshold)) return Fault::repetition;
  const bool retry = worth_retrying(attempt, options);
  // Heat can ramble on to the limit, and then not even its first segments are worth keeping.
  const bool rambles = retry && attempt.scores.temperature > 0;
  if (attempt.hypothesis.ending == Ending::token_limit && !rambles) return Fault::token_limit;
  return retry ? Fault::improbable : Fault::none;
}

bool may_be_noise(const Attempt& attempt, const SpeechMap& speech, const Options& options) {
  return options.no_speech_threshold && speech.evidence() != Evidence::sure &&
         improbable(attempt, options);
}

bool is_clear_by_chance(std::span<const float> samples, Network& detector) {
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
    // Enough heat breaks any loop, but what it writes instead is chance.
    if (looped && attempt.scores.temperature > 0 && improbable(attempt, options)) continue;
    if (!best || attempt.scores.avg_logprob > best->scores.avg_logprob) best = &attempt;
  }
  return best;
}

bool skips_speech(std::span<const Passage> passages, const Tokenizer& tokenizer,
                  const SpeechMap& speech, double start) {
  // Ordinary speech has 12 to 40, depending on the script.
  constexpr double kMinBytesPerSecond = 5;
  constexpr double kMinSeconds = 3;
  if (passages.empty()) {
    return speech.seconds_above(SpeechMap::kCertain) >= kMinSeconds / 2;
  }
  return std::ranges::any_of(passages, [&](const Passage& passage) {
    const double seconds =
        speech.seconds_above(SpeechMap::kCertain, voice_frames(passage.time.start - start),
                             voice_frames(passage.time.end - start));
    const auto bytes = static_cast<double>(tokenizer.decode(token_ids(passage.tokens)).size());
    return seconds >= kMinSeconds && bytes < kMinBytesPerSecond * seconds;
  });
}

void drop_unspoken_ending(Passage& passage, const Tokenizer& tokenizer, double audio_end) {
  constexpr double kFastestWord = 0.06;  // seconds
  constexpr int kMinWords = 3;           // fewer may be a fault of the alignment
  const std::vector<WordSpan> words = split_words(tokenizer, token_ids(passage.tokens));
  const int count = static_cast<int>(words.size());
  // The pile starts where its words lack the most time.
  int pile = count;
  double worst = 0;
  for (int i = 1; i + kMinWords <= count; ++i) {
    const double lack =
        (count - i) * kFastestWord - (audio_end - passage.tokens[words[i].first].time.start);
    if (lack <= worst) continue;
    worst = lack;
    pile = i;
  }
  if (pile < count) passage.tokens.resize(words[pile].first);
}

}  // namespace harken
