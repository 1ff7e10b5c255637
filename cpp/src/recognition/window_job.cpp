#include "recognition/window_job.h"

#include <algorithm>
#include <numbers>
#include <utility>

#include "audio/speech_map.h"
#include "recognition/overlap.h"
#include "recognition/splices.h"

namespace harken {
namespace {

constexpr int kMaxDepth = 16;
// Shorter pieces have too little context to be worth making.
constexpr int kMinHalf = voice_frames(1.5);
// A gap with fewer seconds of speech is often a hesitation, for which a model has only guesses.
constexpr double kPhraseSpeech = 1.5;

}  // namespace

WindowJob::WindowJob(const Recognizer& recognizer, AudioWindow window, Call& call,
                     std::optional<Gap> gap)
    : recognizer_(recognizer),
      window_(std::move(window)),
      time_(recording_time(window_, window_.span().time())),
      overlap_{time_.end - to_seconds(window_.overlap), time_.end},
      piece_{.end = window_.span().frames(), .prompted = !gap, .gap = std::move(gap)},
      decoding_(recognizer.encode(piece_audio(), piece_.gap.has_value(), call)) {}

std::vector<float> WindowJob::score_languages(Call& call) {
  if (recognizer_.settings().languages.size() == 1) return {1};
  return decoding_->score_languages(call);
}

void WindowJob::start(const Language& language, std::vector<int> context, Expectation expected) {
  piece_.language = language_ = &language;
  context_ = std::move(context);
  expected_ = expected;
  start_piece();
}

void WindowJob::start_piece() {
  decoding_->start({.language = piece_.language,
                    .context = piece_.prompted ? context_ : std::span<const int>(),
                    .expected = piece_.gap ? Expectation::speech : expected_,
                    .starts_recording = piece_.first == 0 && window_.is_first});
}

void WindowJob::finish(Call& call) {
  while (Task* search = task()) {
    call.decode(*search);
    advance(call);
  }
}

void WindowJob::advance(Call& call) {
  const std::optional<Verdict> verdict = decoding_->judge(call);
  if (!verdict) return;
  piece_.language = decoding_->request().language;
  piece_.prompted = !decoding_->request().context.empty();
  if (piece_.depth == 0) result_.language_probabilities = verdict->language_probabilities;

  const TimeSpan time = piece_audio().time();
  const Fault fault = verdict->fault;
  if (fault == Fault::no_speech) {
    drop(time, "no clear speech", "no_speech_threshold");
  } else if (is_guess(verdict->scores)) {
    drop(time, "the text was only a guess", "logprob_threshold");
  } else if ((fault == Fault::repetition || fault == Fault::token_limit) && split()) {
    // Its halves take its place.
  } else if (fault != Fault::none && decoding_->retry(call)) {
    return;
  } else if (std::optional<Reading> reading = decoding_->read()) {
    accept(std::move(*reading));
  } else {
    drop(time, "the text kept repeating", "compression_ratio_hallucination_threshold");
  }
  next_piece(call);
}

// Text for a brief gap is not retried. Each token must be twice as likely if the text is in another
// language, or if no pause parts it from written words, since it is then often their false start.
bool WindowJob::is_guess(const WindowScores& scores) const {
  const std::optional<double>& threshold = recognizer_.options().logprob_threshold;
  const double speech = SpeechMap(piece_audio().speech).seconds_above(SpeechMap::kCertain);
  if (!threshold || !piece_.gap || speech >= kPhraseSpeech) return false;
  const bool is_plausible = piece_.gap->preceding.empty() && piece_.gap->following.empty() &&
                            piece_.language == language_;
  return scores.avg_logprob < *threshold + (is_plausible ? 0 : std::numbers::ln2);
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

void WindowJob::accept(Reading reading) {
  const AudioSpan piece = piece_audio();
  const Tokenizer& tokenizer = recognizer_.tokenizer();
  auto& [segments, gaps, cut_short] = reading;
  if (cut_short) result_.cut_short.push_back(recording_time(window_, *cut_short));
  for (const Gap& gap : gaps) {
    separate_segments(segments, gap.next_token, piece.part(gap.first, gap.end).time(),
                      piece.time());
  }
  if (piece_.gap) {
    const double start = piece.time().start + piece_.gap->lead_in * kVoiceFrameSeconds;
    remove_repeated_edges(tokenizer, *piece_.gap, start, segments);
    if (segments.empty() && gaps.empty()) {
      drop(piece.part(piece_.gap->lead_in, piece.frames()).time(), "the model wrote nothing", "");
    }
    separate_segments(segments, 0, {start, start}, piece.time());
  }
  std::ranges::move(segments, std::back_inserter(result_.segments));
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
  const bool is_new = rest.end - rest.first < piece_.end - piece_.first || piece_.prompted;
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
  decoding_.reset();
  if (pending_.empty()) return assemble_result();
  piece_ = std::move(pending_.back());
  pending_.pop_back();
  decoding_ = recognizer_.encode(piece_audio(), piece_.gap.has_value(), call);
  start_piece();
}

void WindowJob::assemble_result() {
  std::vector<TokenSegment>& segments = result_.segments;
  std::ranges::stable_sort(segments, {},
                           [](const TokenSegment& segment) { return segment.time.start; });
  for (size_t i = 1; i < segments.size(); ++i) {
    if (segments[i - 1].scores.seek == segments[i].scores.seek) continue;
    remove_false_stop(recognizer_.tokenizer(), segments[i - 1].tokens, segments[i].tokens);
  }
  undo_splices(recognizer_.tokenizer(), window_, segments);
  window_ = {.is_continued = window_.is_continued};
}

}  // namespace harken
