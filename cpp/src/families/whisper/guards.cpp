#include "families/whisper/guards.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "audio/speech_map.h"
#include "families/whisper/anchors.h"
#include "families/whisper/frames.h"
#include "families/whisper/timestamps.h"
#include "text/words.h"

namespace harken {
namespace {

bool repeats(const Attempt& attempt, const std::optional<double>& threshold) {
  return threshold && (attempt.hypothesis.ending == Ending::loop ||
                       attempt.scores.compression_ratio > *threshold);
}

// A lone word has a low mean log-probability even when it is right, since its timestamps and
// punctuation are uncertain. Sampling would only swap it for a commoner phrase, so it is scored as
// if it had at least kMinTokens tokens.
bool worth_retrying(const Attempt& attempt, const Options& options) {
  constexpr double kMinTokens = 10;
  return is_improbable(attempt, options) &&
         attempt.hypothesis.logprob_sum / kMinTokens < options.logprob_threshold;
}

// Whether the audio has too little left for a segment that follows the `earlier` text. Timestamps
// can be late, so the speech after the last earlier word, placed by attention, must be short too.
bool lacks_time(const TokenSegment& segment, const Hypothesis& earlier, const WhisperBundle& bundle,
                const AudioSpan& audio) {
  constexpr double kHurried = 0.6;  // of the usual time; nobody speaks faster
  // Digits and capitals may be said in far less time than one by one, so they do not count as such.
  std::string text = lower_case(bundle.tokenizer().decode(token_ids(segment.tokens)));
  std::erase_if(text, [](char c) { return c >= '0' && c <= '9'; });
  const double needed = kHurried * speaking_time(text);
  const TimeSpan time = audio.time();
  if (time.end - segment.time.start >= needed) return false;
  const std::optional<std::vector<double>> anchors = anchor_tokens(bundle, earlier, audio);
  return anchors && audio.map().seconds_above(SpeechMap::kLikely,
                                              voice_frames(anchors->back() - time.start)) < needed;
}

}  // namespace

bool is_improbable(const Attempt& attempt, const Options& options) {
  return options.logprob_threshold && attempt.scores.avg_logprob < *options.logprob_threshold;
}

bool rests_on_no_speech_score(const Attempt& attempt, const AudioSpan& audio,
                              const Options& options) {
  return options.no_speech_threshold && !options.vad_filter && is_improbable(attempt, options) &&
         audio.map().level() < Speech::word;
}

Fault find_fault(const Attempt& attempt, const Options& options) {
  if (repeats(attempt, options.compression_ratio_threshold)) return Fault::repetition;
  const bool retry = worth_retrying(attempt, options);
  // Sampling can run on to the token limit, and then not even its first segments are worth keeping.
  const bool sampled_to_limit = retry && attempt.scores.temperature > 0;
  if (attempt.hypothesis.ending == Ending::token_limit && !sampled_to_limit)
    return Fault::token_limit;
  return retry ? Fault::improbable : Fault::none;
}

const Attempt* least_faulty(std::span<const Attempt> attempts, const Options& options) {
  const bool looped = repeats(attempts.front(), options.compression_ratio_hallucination_threshold);
  const Attempt* best = nullptr;
  for (const Attempt& attempt : attempts) {
    if (repeats(attempt, options.compression_ratio_hallucination_threshold)) continue;
    // A high temperature breaks any loop, but what it writes instead is random.
    if (looped && attempt.scores.temperature > 0 && is_improbable(attempt, options)) continue;
    if (!best || attempt.scores.avg_logprob > best->scores.avg_logprob) best = &attempt;
  }
  return best;
}

void drop_unspoken_segments(Hypothesis& hypothesis, const WhisperBundle& bundle,
                            const AudioSpan& audio, const Options& options) {
  // If the audio stops in speech, the first words may be real; `drop_unspoken_ending` keeps those.
  const bool checks_pace = options.no_speech_threshold && !options.translates() &&
                           audio.speech.back() < SpeechMap::kLikely;
  const std::vector<TokenSegment> segments = cut_segments(bundle, hypothesis, audio.time(), {});
  for (size_t last = segments.size(); last-- > 1;) {
    const TokenSegment& segment = segments[last];
    Hypothesis earlier = hypothesis;
    for (size_t left = segment.tokens.size(); left > 0; earlier.tokens.pop_back()) {
      if (bundle.vocabulary().is_text(earlier.tokens.back().id)) --left;
    }
    remove_unfinished_segment(earlier, bundle.vocabulary());
    const bool is_unspoken = segment.time.start >= audio.time().end ||
                             (checks_pace && lacks_time(segment, earlier, bundle, audio));
    if (!is_unspoken) return;
    hypothesis = std::move(earlier);
  }
}

void drop_unspoken_ending(TokenSegment& segment, const Tokenizer& tokenizer, double audio_end,
                          size_t kept) {
  constexpr int kMinWords = 3;  // fewer may be an alignment error
  const std::vector<WordSpan> words = split_words(tokenizer, token_ids(segment.tokens));
  const int count = static_cast<int>(words.size());
  // The invented words start where the time left falls furthest short of what they need.
  int first_invented = count;
  double worst = 0;
  for (int i = 1; i + kMinWords <= count; ++i) {
    const double lack = (count - i) * kFastestWordFrames * kFrameSeconds -
                        (audio_end - segment.tokens[words[i].first].time.start);
    if (lack <= worst) continue;
    worst = lack;
    first_invented = i;
  }
  if (first_invented < count)
    segment.tokens.resize(std::max<size_t>(words[first_invented].first, kept));
}

}  // namespace harken
