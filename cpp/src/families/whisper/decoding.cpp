#include "families/whisper/decoding.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "audio/speech_map.h"
#include "families/whisper/forcing.h"
#include "families/whisper/language_detection.h"
#include "families/whisper/timestamps.h"
#include "families/whisper/window_features.h"
#include "text/unicode.h"
#include "text/utf8.h"

namespace harken {
namespace {

bool has_clear_leader(std::vector<float> probabilities) {
  constexpr float kClearLead = 2.5;  // a ratio, beyond what a shortened window shifts
  std::ranges::partial_sort(probabilities, probabilities.begin() + 2, std::greater());
  return probabilities[0] >= kClearLead * probabilities[1];
}

void remove_broken_character(const Tokenizer& tokenizer, std::vector<TimedToken>& tokens) {
  while (tokens.size() > 1 && tokenizer.decode(token_ids(tokens)).ends_with(kReplacementText)) {
    tokens.pop_back();
  }
}

EncodeOptions deferred(EncodeOptions options) {
  options.deferred = true;
  return options;
}

}  // namespace

WhisperDecoding::WhisperDecoding(const WhisperRecognizer& recognizer, const AudioSpan& audio,
                                 Call& call)
    : recognizer_(recognizer),
      audio_(audio),
      encoded_(encode_window(recognizer_.engine(), call, audio.samples,
                             recognizer.options().silence_cache, deferred(recognizer.encoding()))) {
}

void WhisperDecoding::encode_whole_window(Call& call) {
  if (is_shortened())
    encoded_ =
        encode_window(recognizer_.engine(), call, audio_.samples, false, recognizer_.encoding());
}

std::vector<float> WhisperDecoding::score_languages(Call& call) {
  const auto score = [&] {
    return language_probabilities(recognizer_.engine(), encoded_, recognizer_.settings().languages,
                                  call);
  };
  // A shortened window shifts the scores a little, which must not decide a close call.
  std::vector<float> scores = score();
  if (is_shortened() && !has_clear_leader(scores)) {
    encode_whole_window(call);
    scores = score();
  }
  return recognizer_.allow_for_accent(std::move(scores), audio_, encoded_, call);
}

std::unique_ptr<Forcing> WhisperDecoding::open_forcing() const {
  return std::make_unique<WhisperForcing>(recognizer_.engine(), encoded_);
}

void WhisperDecoding::start(const DecodingRequest& request) {
  request_ = request;
  start_search();
}

SearchRequest WhisperDecoding::search_request() const {
  return {.audio = audio_,
          .encoded = encoded_,
          .language = *request_.language,
          .context = request_.context,
          .timestamps = !recognizer_.options().without_timestamps,
          .word_times = recognizer_.settings().word_times || recognizer_.may_invent_ending(audio_),
          .temperature_index = temperature_index_,
          .starts_recording = request_.starts_recording,
          .expected = request_.draft};
}

std::optional<Verdict> WhisperDecoding::judge(Call& call) {
  Attempt attempt = recognizer_.result_of(*search_, search_request());
  if (try_other_language(attempt)) return std::nullopt;
  fault_ = recognizer_.judge(attempt, audio_, request_.expected);
  if (fault_ == Fault::none && is_shortened() &&
      rests_on_no_speech_score(attempt, audio_, recognizer_.options())) {
    encode_whole_window(call);
    start_search();
    return std::nullopt;
  }
  if (fault_ == Fault::token_limit) {
    // Its complete segments are sound, and the speech after them becomes a gap.
    Hypothesis complete = attempt.hypothesis;
    if (remove_unfinished_segment(complete, recognizer_.bundle().vocabulary()))
      fault_ = Fault::none;
  }
  return Verdict{fault_, attempts_.emplace_back(std::move(attempt)).scores, heard_languages_};
}

// Every search also hears the language. If that is clearly another, the audio is decoded in both,
// and the likelier text is kept: an accent can pass for a language, but its translation reads
// worse. Returns true while the second search is to run.
bool WhisperDecoding::try_other_language(Attempt& attempt) {
  const Settings& settings = recognizer_.settings();
  if (first_language_) {
    const auto merit = [&](const Attempt& each) {
      return std::pair(find_fault(each, settings.options) != Fault::repetition,
                       each.scores.avg_logprob);
    };
    if (merit(first_language_->attempt) >= merit(attempt)) {
      request_ = first_language_->request;
      attempt = std::move(first_language_->attempt);
    }
    first_language_.reset();
  }
  if (std::exchange(language_checked_, true) || settings.languages.size() == 1) return false;
  heard_languages_ = heard_languages(recognizer_.bundle(), *search_, settings.languages);
  // A word or two can sound clearly like another language.
  if (audio_.map().level() < Speech::sustained || request_.keeps_language) return false;

  constexpr float kClear = 0.6F;  // a probability; below it, the second search seldom wins
  const auto likeliest = std::ranges::max_element(heard_languages_);
  const Language* heard = &settings.languages[likeliest - heard_languages_.begin()];
  if (heard == request_.language || *likeliest < kClear) return false;
  first_language_ = {request_, std::move(attempt)};
  request_.language = heard;
  request_.context = {};
  start_search();
  return true;
}

// A shortened window may be the cause of a failure, and a prompt of a loop, so the plain model gets
// a try before sampling does.
bool WhisperDecoding::retry(Call& call) {
  if (fault_ == Fault::token_limit) return false;
  const bool drop_prompt = !request_.context.empty() && fault_ == Fault::repetition;
  if (drop_prompt || is_shortened()) {
    if (drop_prompt) request_.context = {};
    encode_whole_window(call);
    // Text from the plain model replaces text that was only unsure.
    if (fault_ == Fault::improbable) attempts_.pop_back();
  } else if (++temperature_index_ == recognizer_.options().temperature.size()) {
    return false;
  }
  start_search();
  return true;
}

std::optional<DecodedText> WhisperDecoding::read() {
  const Attempt* best =
      fault_ == Fault::none ? &attempts_.back() : least_faulty(attempts_, recognizer_.options());
  if (best == nullptr) return std::nullopt;
  Attempt attempt = *best;
  const bool is_cut_short =
      attempt.hypothesis.ending != Ending::finished &&
      !remove_unfinished_segment(attempt.hypothesis, recognizer_.bundle().vocabulary());
  drop_unspoken_segments(attempt.hypothesis, recognizer_.bundle(), audio_, recognizer_.options());
  DecodedText decoded = recognizer_.read(attempt, search_request());
  std::vector<TokenSegment>& segments = decoded.segments;
  if (segments.empty()) return decoded;
  // Blank text has not written any speech, so its gaps still count.
  if (is_cut_short && !trimmed(recognizer_.tokenizer().decode(token_ids(segments))).empty()) {
    decoded.cut_short = segments.back().time;
    remove_broken_character(recognizer_.tokenizer(), segments.back().tokens);
    decoded.gaps.clear();
  }
  if (recognizer_.may_invent_ending(audio_)) {
    drop_unspoken_ending(segments.back(), recognizer_.tokenizer(), audio_.time().end);
  }
  return decoded;
}

}  // namespace harken
