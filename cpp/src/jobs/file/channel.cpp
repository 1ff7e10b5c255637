#include "jobs/file/channel.h"

#include <algorithm>
#include <utility>

#include "audio/speech_map.h"
#include "recognition/noise.h"
#include "recognition/overlap.h"

namespace harken {
namespace {

// Text sampled above this temperature is too unreliable to prompt the next window. It is Whisper's
// own limit.
constexpr double kMaxContextTemperature = 0.5;

// A model may write something even for a click or for digital silence.
bool could_hold_speech(const AudioWindow& window) {
  return std::ssize(window.samples) >= to_samples(kSyllable) &&
         peak_of(window.samples) > kInaudible;
}

}  // namespace

Channel::Channel(const Recognizer& recognizer, LanguageTracker& language,
                 std::optional<int> channel, int64_t start)
    : recognizer_(recognizer),
      settings_(recognizer.settings()),
      language_(language),
      channel_(channel),
      conditioner_(channel, to_seconds(start)),
      received_(start),
      splitter_(recognizer.voice_activity(), settings_.options,
                std::max(start, to_samples(settings_.options.start.value_or(0)))),
      context_(settings_.initial_prompt),
      writer_(recognizer.tokenizer(), settings_.word_times, settings_.options.dictation) {
  if (settings_.options.dictation) dictated_.emplace(recognizer.tokenizer(), settings_.respelling);
}

void Channel::push(const AudioBlock& block) {
  conditioner_.push(block, conditioned_);
  forward();
}

void Channel::end() {
  conditioner_.flush(conditioned_);
  forward();
  splitter_.end();
}

// Passes on the part of the new audio that lies in the time range.
void Channel::forward() {
  const Options& options = settings_.options;
  int64_t count = std::ssize(conditioned_);
  if (options.end) count = std::clamp<int64_t>(to_samples(*options.end) - received_, 0, count);
  const int64_t skipped =
      std::clamp<int64_t>(to_samples(options.start.value_or(0)) - received_, 0, count);
  const std::span<const float> samples = std::span(conditioned_).first(count).subspan(skipped);
  splitter_.push(samples);
  if (diarizer_) diarizer_->push(samples);
  if (channel_) envelope_.add(received_ + skipped, samples);
  received_ += count;
  conditioned_.clear();
}

const AudioWindow* Channel::peek() {
  const Options& options = settings_.options;
  while (!next_ && !(next_ = packer_.next())) {
    std::optional<AudioWindow> window = splitter_.next();
    if (!window) {
      packer_.advance_to(splitter_.exhausted() ? INT64_MAX : splitter_.position());
      next_ = packer_.next();
      break;
    }
    const bool is_silent = options.vad_filter && SpeechMap(window->speech).level() == Speech::none;
    if (is_silent || !could_hold_speech(*window)) continue;
    // A turn's language can only be told while it stands alone, and a translation's words cannot be
    // given back to their turns.
    packer_.push(std::move(*window),
                 language_.is_settled() && !options.multilingual && !options.translates());
  }
  return next_ ? &*next_ : nullptr;
}

bool Channel::can_open() const {
  return windows_.empty() || !windows_.front().language ||
         !settings_.options.condition_on_previous_text;
}

void Channel::open_window(Call& call) {
  if (!next_) return;
  const SpeechMap speech(next_->speech);
  const double seconds = speech.seconds();
  heard_speech_ |= speech.level() == Speech::sustained;
  next_->is_first = !std::exchange(started_, true);
  auto job = std::make_unique<WindowJob>(recognizer_, std::move(*next_), call);
  next_.reset();
  windows_.push_back({std::move(job), seconds});
  awaits_vote_ = true;
}

void Channel::vote(Call& call) {
  if (!std::exchange(awaits_vote_, false)) return;
  OpenWindow& window = windows_.back();
  window.voted = !language_.is_settled();
  const Language& language =
      language_.add([&] { return window.job->score_languages(call); }, window.speech_seconds);
  if (settings_.options.multilingual) window.own_language = &language;
}

bool Channel::is_lone_reply() const {
  return splitter_.ended() &&
         to_seconds(received_) - settings_.options.start.value_or(0) <= kLoneReplySeconds;
}

bool Channel::start_windows(bool has_ended) {
  const Options& options = settings_.options;
  const bool knows_language = options.multilingual || language_.certainty() == Certainty::decided;
  const bool must_wait =
      !has_ended && !(knows_language && (heard_speech_ || !options.vad_filter)) &&
      std::ranges::count(windows_, nullptr, &OpenWindow::language) < LanguageTracker::kMostWaiting;
  bool started = false;
  for (OpenWindow& window : windows_) {
    if (!window.language && must_wait) break;
    if (!window.language) {
      window.language = window.own_language ? window.own_language : language_.current();
      window.expected = heard_speech_ || is_lone_reply() ? Expectation::speech : Expectation::noise;
    }
    const bool has_context = !options.condition_on_previous_text || &window == &windows_.front();
    if (!has_context || window.job->task() || window.job->done()) continue;
    window.job->start(*window.language, context_, window.expected);
    started = true;
  }
  return started;
}

void Channel::list_running(std::vector<WindowJob*>& jobs) const {
  for (const OpenWindow& window : windows_) {
    if (window.job->task()) jobs.push_back(window.job.get());
  }
}

void Channel::extend_context(std::span<const TokenSegment> token_segments) {
  for (const TokenSegment& token_segment : token_segments) {
    if (token_segment.scores.temperature > kMaxContextTemperature) {
      context_ = settings_.initial_prompt;
    } else {
      std::ranges::copy(token_ids(token_segment.tokens), std::back_inserter(context_));
    }
  }
  constexpr int kLongestContext = 2048;  // in tokens; no model reads more
  const auto excess = std::ssize(context_) - kLongestContext;
  if (excess > 0) context_.erase(context_.begin(), context_.begin() + excess);
}

// Writes the first `count` of the held segments.
void Channel::release(size_t count, std::vector<Segment>& segments) {
  std::vector<TokenSegment> released(held_.begin(), held_.begin() + count);
  if (dictated_) released = dictated_->add(released, done());
  for (TokenSegment& token_segment : released) {
    if (!dictated_) settings_.respelling.apply(token_segment.tokens, token_segment.scores.language);
    std::optional<Segment> segment = writer_.write(token_segment);
    if (!segment) continue;
    if (channel_) segment->speaker = numbered_speaker(*channel_);
    for (size_t i = 0; segment->words && i < segment->words->size(); ++i) {
      (*segment->words)[i].speaker = segment->speaker;
    }
    segments.push_back(std::move(*segment));
  }
  held_.erase(held_.begin(), held_.begin() + count);
}

void Channel::collect(std::vector<Segment>& segments, Summary& summary) {
  for (; !windows_.empty() && windows_.front().job->done(); windows_.pop_front()) {
    const OpenWindow& window = windows_.front();
    WindowJob& job = *window.job;
    WindowResult& result = job.result();
    if (!window.voted) language_.count(result.language_probabilities, window.speech_seconds);
    if (job.time().start < held_overlap_.end) {
      merge_overlap(recognizer_.tokenizer(), held_overlap_, held_, result.segments);
      // Each window answers for its own half of the overlap.
      const double middle = (held_overlap_.start + held_overlap_.end) / 2;
      std::erase_if(result.dropped, [&](const DroppedRange& range) { return range.end <= middle; });
    }
    if (!held_.empty() && !result.segments.empty()) {
      remove_false_stop(recognizer_.tokenizer(), held_.back().tokens,
                        result.segments.front().tokens);
    }
    release(held_.size(), segments);
    held_ = std::move(result.segments);
    held_overlap_ = job.overlap();
    if (settings_.options.condition_on_previous_text) {
      // Text that the next window covers again must not be in its prompt, or the decoder would skip
      // it.
      const auto shared = std::ranges::find_if(held_, [this](const TokenSegment& token_segment) {
        return token_segment.time.end > held_overlap_.start;
      });
      extend_context({held_.begin(), shared});
    }
    if (held_overlap_.start == held_overlap_.end && !held_.empty()) {
      release(held_.size() - (job.is_continued() ? 1 : 0), segments);
    }

    for (DroppedRange& range : result.dropped) {
      if (range.start >= (held_overlap_.start + held_overlap_.end) / 2) continue;
      range.channel = channel_;
      summary.dropped.push_back(std::move(range));
    }
    for (TextWarning& warning : result.warnings) {
      if (warning_ && warning_->predicate == warning.predicate) {
        warning_->time.end = warning.time.end;
      } else {
        report_warning(summary);
        warning_ = std::move(warning);
      }
    }
    if (result.warnings.empty()) report_warning(summary);
  }
  if (!done()) return;
  release(held_.size(), segments);
  report_warning(summary);
}

void Channel::report_warning(Summary& summary) {
  if (warning_) summary.warnings.push_back(warning_->message());
  warning_.reset();
}

// Encoding is about half of a window's work.
double Channel::seconds_done() const {
  double seconds = to_seconds(
      next_ ? next_->start : packer_.start().value_or(std::min(splitter_.position(), received_)));
  for (const OpenWindow& window : windows_) {
    const TimeSpan time = window.job->time();
    if (!window.job->done()) seconds -= (time.end - time.start) / 2;
  }
  return seconds;
}

}  // namespace harken
