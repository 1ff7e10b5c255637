#include "recognition/window_job.h"

#include <algorithm>
#include <numbers>
#include <utility>

#include "audio/speech_map.h"
#include "recognition/overlap.h"
#include "recognition/splices.h"

namespace harken {
namespace {

// The most sections that one may descend from, which bounds the work on a window.
constexpr int kMaxDepth = 16;

}  // namespace

std::string TextWarning::message() const {
  return "the text between " + std::to_string(static_cast<int>(time.start)) + " and " +
         std::to_string(static_cast<int>(time.end + 1)) + " s " + predicate;
}

WindowJob::WindowJob(const Recognizer& recognizer, AudioWindow window, Call& call,
                     std::optional<Gap> gap)
    : recognizer_(recognizer),
      window_(std::move(window)),
      time_(recording_time(window_, window_.span().time())),
      overlap_{time_.end - to_seconds(window_.overlap), time_.end},
      section_{.end = window_.span().frames(), .prompted = !gap, .gap = std::move(gap)},
      decoding_(recognizer.encode(section_audio(), section_.gap.has_value(), call)) {}

void WindowJob::start(const Language& language, std::vector<int> context, Expectation expected) {
  section_.language = language_ = &language;
  context_ = std::move(context);
  expected_ = expected;
  start_section();
}

void WindowJob::start_section() {
  decoding_->start({.language = section_.language,
                    .context = section_.prompted ? context_ : std::span<const int>(),
                    .expected = section_.gap ? Expectation::speech : expected_,
                    .starts_recording = section_.first == 0 && window_.is_first,
                    .model = section_.model});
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
  section_.language = decoding_->request().language;
  section_.model = verdict->scores.model;
  section_.prompted = !decoding_->request().context.empty();
  if (section_.depth == 0) result_.language_probabilities = verdict->language_probabilities;

  const TimeSpan time = section_audio().time();
  const Fault fault = verdict->fault;
  if (fault == Fault::no_speech) {
    drop(time, "no clear speech", "no_speech_threshold");
  } else if (fault == Fault::nonsense) {
    drop(time, verdict->doubt.warning, "logprob_threshold");
  } else if (is_guess(verdict->scores)) {
    drop(time, "the text was only a guess", "logprob_threshold");
  } else if ((fault == Fault::repetition || fault == Fault::token_limit) && split()) {
    // Its halves take its place.
  } else if (fault != Fault::none && decoding_->retry(call)) {
    recognizer_.engine().profiler().count("retries");
    return;
  } else if (std::optional<DecodedText> decoded = decoding_->read()) {
    // A gap is often only a hesitation, of which any model is unsure.
    if (!verdict->doubt.warning.empty() && !decoded->segments.empty() && !section_.gap) {
      result_.warnings.push_back(
          {recording_time(window_, time), "is doubtful: " + verdict->doubt.warning});
    }
    accept(std::move(*decoded));
  } else {
    drop(time, "the text kept repeating", "compression_ratio_hallucination_threshold");
  }
  next_section(call);
}

// Text for a brief gap is not retried. Each token must be twice as likely if the text is in another
// language, or if no pause parts it from written words, since it is then often their false start.
bool WindowJob::is_guess(const WindowScores& scores) const {
  const std::optional<double>& threshold = recognizer_.options().logprob_threshold;
  const double speech = section_audio().map().seconds();
  if (!threshold || !section_.gap || speech >= kPhrase) return false;
  const bool is_plausible = section_.gap->preceding.empty() && section_.gap->following.empty() &&
                            section_.language == language_;
  return scores.avg_logprob < *threshold + (is_plausible ? 0 : std::numbers::ln2);
}

// Halves separate real repeats from each other, where a higher temperature would only lose some of
// them.
bool WindowJob::split() {
  const int length = section_.end - section_.first;
  constexpr int kMinHalf = voice_frames(kPhrase);
  if (length < 2 * kMinHalf || section_.depth >= kMaxDepth) return false;
  const int margin = std::max(kMinHalf, length / 4);  // so that each half is much shorter
  const SpeechMap map(window_.speech);
  const std::optional<Pause> pause =
      map.longest_pause(section_.first + margin, section_.end - margin);
  Section earlier = section_;
  ++earlier.depth;
  Section later = earlier;
  earlier.end = later.first =
      pause ? pause->middle() : map.least_speech(section_.first + margin, section_.end - margin);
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

void WindowJob::accept(DecodedText decoded) {
  const AudioSpan section = section_audio();
  const Tokenizer& tokenizer = recognizer_.tokenizer();
  auto& [segments, gaps, cut_short] = decoded;
  if (cut_short) {
    result_.warnings.push_back({recording_time(window_, *cut_short), "was cut at the token limit"});
  }
  for (const Gap& gap : gaps) {
    separate_segments(segments, gap.next_token, section.part(gap.first, gap.end).time(),
                      section.time());
  }
  if (section_.gap) {
    const double start = section.time().start + section_.gap->lead_in * kVoiceFrameSeconds;
    remove_repeated_edges(tokenizer, *section_.gap, start, segments);
    if (segments.empty() && gaps.empty()) {
      drop(section.part(section_.gap->lead_in, section.frames()).time(), "the model wrote nothing",
           "");
    }
    separate_segments(segments, 0, {start, start}, section.time());
  }
  std::ranges::move(segments, std::back_inserter(result_.segments));
  for (Gap& gap : gaps) queue(std::move(gap));
}

void WindowJob::queue(Gap gap) {
  const bool is_all = gap.next_token == 0 && gap.end == section_.end - section_.first;
  if (section_.gap && gap.first == 0) {
    gap.preceding = section_.gap->preceding;
  }
  if (section_.gap && gap.end == section_.end - section_.first)
    gap.following = section_.gap->following;
  const Section rest{section_.first + gap.first - gap.lead_in,
                     section_.first + gap.end,
                     section_.depth + 1,
                     section_.language,
                     false,
                     gap,
                     section_.model};
  const bool is_new = rest.end - rest.first < section_.end - section_.first || section_.prompted;
  if (is_new && rest.depth <= kMaxDepth) {
    pending_.push_back(rest);
  } else if (!is_all || !split()) {
    drop(section_audio().part(gap.first, gap.end).time(), "the model wrote nothing", "");
  }
}

void WindowJob::drop(TimeSpan time, const std::string& reason, const char* option) {
  if (section_audio().map().level() == Speech::none) return;
  time = recording_time(window_, time);
  result_.dropped.push_back({time.start, time.end, reason, option});
}

void WindowJob::next_section(Call& call) {
  decoding_.reset();
  if (pending_.empty()) return assemble_result();
  section_ = std::move(pending_.back());
  pending_.pop_back();
  if (!section_.gap) recognizer_.engine().profiler().count("retries");
  decoding_ = recognizer_.encode(section_audio(), section_.gap.has_value(), call);
  start_section();
}

void WindowJob::assemble_result() {
  recognizer_.engine().profiler().count("windows");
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
