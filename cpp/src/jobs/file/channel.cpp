#include "jobs/file/channel.h"

#include <algorithm>
#include <utility>

#include "transcript/overlap.h"

namespace harken {
namespace {

// Text sampled above this temperature is too unreliable to prompt the next window.
constexpr double kMaxContextTemperature = 0.5;

constexpr double kDictationSeconds = 4;
constexpr double kSyllableSeconds = 0.15;

// Whisper writes something even for a click or for digital silence.
bool could_hold_speech(const AudioWindow& window) {
  constexpr size_t kMinSamples = kSampleRate / 10;
  constexpr float kInaudible = 1e-4F;
  return window.samples.size() >= kMinSamples &&
         std::ranges::any_of(window.samples,
                             [](float sample) { return std::abs(sample) > kInaudible; });
}

}  // namespace

Channel::Channel(const WindowDecoder& decoder, Network& voice_activity, std::optional<int> channel,
                 int64_t start)
    : decoder_(decoder),
      settings_(decoder.settings()),
      channel_(channel),
      conditioner_(channel),
      received_(start),
      splitter_(voice_activity, {settings_.options.vad_filter, settings_.options.multilingual},
                std::max(start, to_samples(settings_.options.start.value_or(0)))),
      context_(settings_.initial_prompt),
      writer_(decoder.tokenizer(), settings_.word_times) {}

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
  splitter_.push(std::span(conditioned_).first(count).subspan(skipped));
  received_ += count;
  conditioned_.clear();
}

const AudioWindow* Channel::peek() {
  while (!next_) {
    next_ = splitter_.next();
    if (!next_) return nullptr;
    const SpeechMap speech(next_->speech);
    // A recording this brief is probably a dictated word, so keep it even if the detector barely
    // notices the speech.
    const bool dictated =
        splitter_.ended() &&
        to_seconds(received_) - settings_.options.start.value_or(0) <= kDictationSeconds &&
        speech.seconds_above(SpeechMap::kLikely) >= kSyllableSeconds;
    const Evidence evidence = speech.evidence();
    next_->trusts_vad = settings_.options.vad_filter && !dictated && evidence != Evidence::sure;
    if ((next_->trusts_vad && evidence == Evidence::none) || !could_hold_speech(*next_)) {
      next_.reset();
    }
  }
  return &*next_;
}

bool Channel::can_start() const {
  return jobs_.empty() || !settings_.options.condition_on_previous_text;
}

void Channel::start_window(LanguageVotes& votes, Call& call) {
  if (!next_) return;
  const double speech = SpeechMap(next_->speech).seconds_above(SpeechMap::kCertain);
  next_->is_first = !std::exchange(started_, true);
  auto job = std::make_unique<WindowJob>(decoder_, std::move(*next_), call);
  next_.reset();
  job->start(votes.detect(*job, speech, call), context_);
  jobs_.push_back(std::move(job));
}

void Channel::extend_context(std::span<const TokenSegment> token_segments) {
  for (const TokenSegment& token_segment : token_segments) {
    if (token_segment.scores.temperature > kMaxContextTemperature) {
      context_ = settings_.initial_prompt;
    } else {
      std::ranges::copy(token_ids(token_segment.tokens), std::back_inserter(context_));
    }
  }
  const auto excess =
      std::ssize(context_) - decoder_.engine().bundle().architecture().text_positions;
  if (excess > 0) context_.erase(context_.begin(), context_.begin() + excess);
}

void Channel::collect(std::vector<Segment>& segments, Summary& summary) {
  const auto release = [&] {
    for (const TokenSegment& token_segment : held_) {
      std::optional<Segment> segment = writer_.write(token_segment);
      if (!segment) continue;
      segment->speaker = channel_;
      for (size_t i = 0; segment->words && i < segment->words->size(); ++i) {
        (*segment->words)[i].speaker = channel_;
      }
      segments.push_back(std::move(*segment));
    }
    held_.clear();
  };

  for (; !jobs_.empty() && !jobs_.front()->search(); jobs_.pop_front()) {
    WindowJob& job = *jobs_.front();
    WindowResult& result = job.result();
    if (job.time().start < held_overlap_.end) {
      merge_overlap(decoder_.tokenizer(), held_overlap_, held_, result.segments);
    }
    release();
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
    if (held_overlap_.start == held_overlap_.end) release();

    std::ranges::move(result.dropped, std::back_inserter(summary.dropped));
    for (const TimeSpan& span : result.cut_short) {
      summary.warnings.push_back(
          "the text between " + std::to_string(static_cast<int>(span.start)) + " and " +
          std::to_string(static_cast<int>(span.end + 1)) + " s was cut at the token limit");
    }
  }
  if (done()) release();
}

// Encoding is about half of a window's work.
double Channel::seconds_done() const {
  double seconds = to_seconds(next_ ? next_->start : std::min(splitter_.position(), received_));
  for (const auto& job : jobs_) {
    if (job->search()) seconds -= (job->time().end - job->time().start) / 2;
  }
  return seconds;
}

}  // namespace harken
