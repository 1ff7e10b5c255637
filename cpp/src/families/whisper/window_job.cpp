#include "families/whisper/window_job.h"

#include <algorithm>
#include <numbers>
#include <utility>

#include "audio/speech_map.h"
#include "families/whisper/language_detection.h"
#include "transcript/overlap.h"
#include "transcript/splices.h"

namespace harken {
namespace {

constexpr int kMaxDepth = 16;
// Shorter pieces have too little context to be worth making.
constexpr int kMinHalf = voice_frames(1.5);
// With fewer seconds of speech than this, a language cannot be told.
constexpr double kLanguageSpeech = 0.8;
// A gap with less is often a hesitation, for which Whisper has only guesses.
constexpr double kPhraseSpeech = 1.5;

// Removes the text after the last complete segment. False if there is no such segment.
bool remove_unfinished_segment(Hypothesis& hypothesis, const Vocabulary& vocabulary) {
  std::vector<DecodedToken>& tokens = hypothesis.tokens;
  for (size_t i = tokens.size(); i-- > 1;) {
    if (!vocabulary.is_timestamp(tokens[i].id) || !vocabulary.is_text(tokens[i - 1].id)) continue;
    tokens.resize(i + 1);
    return true;
  }
  return false;
}

void remove_broken_character(const Tokenizer& tokenizer, std::vector<TimedToken>& tokens) {
  while (tokens.size() > 1 && tokenizer.decode(token_ids(tokens)).ends_with("\xEF\xBF\xBD")) {
    tokens.pop_back();
  }
}

}  // namespace

WindowJob::WindowJob(const WindowDecoder& decoder, AudioWindow window, Call& call,
                     std::optional<Gap> gap)
    : decoder_(decoder),
      window_(std::move(window)),
      time_(recording_time(window_, window_.span().time())),
      overlap_{time_.end - to_seconds(window_.overlap), time_.end},
      piece_{.end = window_.span().frames(), .prompted = !gap, .gap = std::move(gap)} {
  encode_piece(call);
}

double WindowJob::piece_speech() const {
  return SpeechMap(piece_audio().speech).seconds_above(SpeechMap::kCertain);
}

void WindowJob::encode_piece(Call& call) {
  const bool hides_language = piece_.gap && decoder_.settings().languages.size() > 1 &&
                              decoder_.engine().bundle().manifest().cache_hides_language &&
                              piece_speech() >= kLanguageSpeech;
  audio_ = call.encode(piece_audio().samples, decoder_.options().silence_cache && !hides_language,
                       decoder_.settings().encoding());
}

const std::shared_ptr<const EncodedAudio>& WindowJob::audio_without_silence_cache(Call& call) {
  if (audio_->frames() < kWindowFrames) {
    audio_ = call.encode(piece_audio().samples, false, decoder_.settings().encoding());
  }
  return audio_;
}

void WindowJob::start(const Language& language, std::vector<int> context, Expectation expected) {
  piece_.language = language_ = &language;
  context_ = std::move(context);
  expected_ = expected;
  search_ = decoder_.start(request());
}

bool WindowJob::has_prompt() const { return piece_.prompted && !context_.empty(); }

SearchRequest WindowJob::request() const {
  return {.audio = piece_audio(),
          .encoded = audio_,
          .language = *piece_.language,
          .context = piece_.prompted ? context_ : std::span<const int>(),
          .timestamps = !decoder_.options().without_timestamps,
          .word_times = decoder_.settings().word_times || decoder_.may_invent_ending(piece_audio()),
          .temperature_index = temperature_index_,
          .starts_recording = piece_.first == 0 && window_.is_first};
}

void WindowJob::finish(Call& call) {
  while (search_) {
    call.decode(*search_);
    advance(call);
  }
}

void WindowJob::advance(Call& call) {
  const Options& options = decoder_.options();
  const AudioSpan piece = piece_audio();
  Attempt latest = decoder_.result_of(*search_, request());
  if (try_other_language(latest)) return;
  const Fault fault = decoder_.judge(latest, piece, piece_.gap ? Expectation::speech : expected_);
  if (fault == Fault::none && audio_->frames() < kWindowFrames &&
      rests_on_no_speech_score(latest, piece, options)) {
    audio_without_silence_cache(call);
    search_ = decoder_.start(request());
    return;
  }
  const Attempt& attempt = attempts_.emplace_back(std::move(latest));
  Hypothesis complete = attempt.hypothesis;
  const bool can_resume =
      fault == Fault::token_limit &&
      remove_unfinished_segment(complete, decoder_.engine().bundle().vocabulary());

  if (fault == Fault::no_speech) {
    drop(piece.time(), "no clear speech", "no_speech_threshold");
  } else if (is_guess(attempt)) {
    drop(piece.time(), "the text was only a guess", "logprob_threshold");
  } else if (fault == Fault::none || can_resume) {
    accept(attempt);
  } else if (fault != Fault::improbable && split()) {
    // Its halves take its place.
  } else if (fault != Fault::token_limit && retry(fault, call)) {
    return;
  } else if (const Attempt* best = least_faulty(attempts_, options)) {
    accept(*best);
  } else {
    drop(piece.time(), "the text kept repeating", "compression_ratio_hallucination_threshold");
  }
  next_piece(call);
}

// Text for a brief gap is not retried. Each token must be twice as likely if the text is in another
// language, or if no pause parts it from written words, since it is then often their false start.
bool WindowJob::is_guess(const Attempt& attempt) const {
  const std::optional<double>& threshold = decoder_.options().logprob_threshold;
  if (!threshold || !piece_.gap || piece_speech() >= kPhraseSpeech) return false;
  const bool is_plausible = piece_.gap->preceding.empty() && piece_.gap->following.empty() &&
                            piece_.language == language_;
  return attempt.scores.avg_logprob < *threshold + (is_plausible ? 0 : std::numbers::ln2);
}

// Every search also hears the language. If that is clearly another, the piece is decoded in both,
// and the likelier text is kept: an accent can pass for a language, but its translation reads
// worse. Returns true while the second search is to run.
bool WindowJob::try_other_language(Attempt& attempt) {
  const Settings& settings = decoder_.settings();
  if (first_reading_) {
    const auto merit = [&](const Attempt& each) {
      return std::pair(find_fault(each, settings.options) != Fault::repetition,
                       each.scores.avg_logprob);
    };
    if (merit(first_reading_->attempt) >= merit(attempt)) {
      piece_ = std::move(first_reading_->piece);
      attempt = std::move(first_reading_->attempt);
    }
    first_reading_.reset();
  }
  if (std::exchange(language_checked_, true) || settings.languages.size() == 1) return false;
  const std::vector<float> probabilities =
      heard_languages(decoder_.engine().bundle(), *search_, settings.languages);
  if (piece_.depth == 0) result_.language_probabilities = probabilities;
  if (probabilities.empty() || piece_speech() < kLanguageSpeech) return false;

  const float clear = piece_speech() < 2 * kPhraseSpeech ? 0.9F : 0.6F;
  const auto likeliest = std::ranges::max_element(probabilities);
  const Language* heard = &settings.languages[likeliest - probabilities.begin()];
  if (heard == piece_.language || *likeliest < clear) return false;
  first_reading_ = {piece_, std::move(attempt)};
  piece_.language = heard;
  piece_.prompted = false;
  search_ = decoder_.start(request());
  return true;
}

// Halves separate real repeats from each other, where a higher temperature would only lose some of
// them.
bool WindowJob::split() {
  const int length = piece_.end - piece_.first;
  if (length < 2 * kMinHalf || piece_.depth >= kMaxDepth) return false;
  const int margin = std::max(kMinHalf, length / 4);
  const SpeechMap map(window_.speech);
  const std::optional<Pause> pause = map.longest_pause(piece_.first + margin, piece_.end - margin);
  Piece earlier = piece_;
  ++earlier.depth;
  Piece later = earlier;
  earlier.end = later.first =
      pause ? pause->middle() : map.least_speech(piece_.first + margin, piece_.end - margin);
  if (earlier.gap && later.gap) {
    earlier.gap->following.clear();
    earlier.gap->lead_in = std::min(earlier.gap->lead_in, earlier.end - earlier.first);
    later.gap->preceding.clear();
    later.gap->lead_in = 0;
  }
  pending_.push_back(std::move(later));
  pending_.push_back(std::move(earlier));
  return true;
}

// The silence cache may be the cause of a failure, and a prompt of a loop, so the plain model gets
// a try before sampling does.
bool WindowJob::retry(Fault fault, Call& call) {
  const bool drop_prompt = has_prompt() && fault == Fault::repetition;
  if (drop_prompt || audio_->frames() < kWindowFrames) {
    piece_.prompted = piece_.prompted && !drop_prompt;
    audio_without_silence_cache(call);
    // Text from the plain model replaces text that was only unsure.
    if (fault == Fault::improbable) attempts_.pop_back();
  } else if (++temperature_index_ == decoder_.options().temperature.size()) {
    return false;
  }
  search_ = decoder_.start(request());
  return true;
}

void WindowJob::accept(Attempt attempt) {
  const AudioSpan piece = piece_audio();
  const Tokenizer& tokenizer = decoder_.tokenizer();
  const bool is_cut_short =
      attempt.hypothesis.ending != Ending::finished &&
      !remove_unfinished_segment(attempt.hypothesis, decoder_.engine().bundle().vocabulary());
  auto [segments, gaps] = decoder_.read(attempt.hypothesis, request());
  if (is_cut_short && !segments.empty()) {
    result_.cut_short.push_back(recording_time(window_, segments.back().time));
    remove_broken_character(tokenizer, segments.back().tokens);
    gaps.clear();
  }
  // A segment that starts where the audio has ended was written over the padding.
  while (segments.size() > 1 && segments.back().time.start >= piece.time().end) segments.pop_back();
  if (decoder_.may_invent_ending(piece) && !segments.empty()) {
    drop_unspoken_ending(segments.back(), tokenizer, piece.time().end);
  }
  for (const Gap& gap : gaps) {
    separate_segments(segments, gap.next_token, piece.part(gap.first, gap.end).time(),
                      piece.time());
  }
  if (piece_.gap) {
    remove_repeated_edges(tokenizer, *piece_.gap, segments);
    if (segments.empty() && gaps.empty()) {
      drop(piece.part(piece_.gap->lead_in, piece.frames()).time(), "the model wrote nothing", "");
    }
    const double start = piece.time().start + piece_.gap->lead_in * kVoiceFrameSeconds;
    separate_segments(segments, 0, {start, start}, piece.time());
  }
  for (TokenSegment& segment : segments) {
    segment.scores = attempt.scores;
    result_.segments.push_back(std::move(segment));
  }
  for (Gap& gap : gaps) queue(std::move(gap));
}

void WindowJob::queue(Gap gap) {
  const bool is_whole_piece = gap.next_token == 0 && gap.end == piece_.end - piece_.first;
  if (piece_.gap && gap.first == 0) {
    gap.preceding = piece_.gap->preceding;
  }
  if (piece_.gap && gap.end == piece_.end - piece_.first) gap.following = piece_.gap->following;
  const Piece rest{piece_.first + gap.first - gap.lead_in,
                   piece_.first + gap.end,
                   piece_.depth + 1,
                   piece_.language,
                   false,
                   gap};
  const bool is_new = rest.end - rest.first < piece_.end - piece_.first || has_prompt();
  if (is_new && rest.depth <= kMaxDepth) {
    pending_.push_back(rest);
  } else if (!is_whole_piece || !split()) {
    drop(piece_audio().part(gap.first, gap.end).time(), "the model wrote nothing", "");
  }
}

void WindowJob::drop(TimeSpan time, const char* reason, const char* option) {
  if (SpeechMap(piece_audio().speech).evidence() == Evidence::none) return;
  time = recording_time(window_, time);
  result_.dropped.push_back({time.start, time.end, reason, option});
}

void WindowJob::next_piece(Call& call) {
  search_.reset();
  audio_.reset();
  attempts_.clear();
  temperature_index_ = 0;
  language_checked_ = false;
  if (pending_.empty()) return assemble_result();
  piece_ = std::move(pending_.back());
  pending_.pop_back();
  encode_piece(call);
  search_ = decoder_.start(request());
}

void WindowJob::assemble_result() {
  std::vector<TokenSegment>& segments = result_.segments;
  std::ranges::stable_sort(segments, {},
                           [](const TokenSegment& segment) { return segment.time.start; });
  for (size_t i = 1; i < segments.size(); ++i) {
    if (segments[i - 1].scores.seek == segments[i].scores.seek) continue;
    remove_false_stop(decoder_.tokenizer(), segments[i - 1].tokens, segments[i].tokens);
  }
  undo_splices(decoder_.tokenizer(), window_, segments);
  window_ = {.is_continued = window_.is_continued};
}

}  // namespace harken
