#include "transcribe/track.h"

#include <algorithm>
#include <utility>

#include "transcribe/overlap.h"

namespace harken {
namespace {

// Text that needed this much heat is too doubtful to steer the next window.
constexpr double kMaxContextTemperature = 0.5;

constexpr double kDictationSeconds = 4;
constexpr double kSyllableSeconds = 0.15;

// Whisper writes something even for a click or for digital silence.
bool could_hold_speech(const Window& window) {
  constexpr size_t kMinSamples = kSampleRate / 10;
  constexpr float kInaudible = 1e-4F;
  return window.samples.size() >= kMinSamples &&
         std::ranges::any_of(window.samples,
                             [](float sample) { return std::abs(sample) > kInaudible; });
}

}  // namespace

Track::Track(Model& model, const Settings& settings, std::optional<int> channel, int64_t start)
    : model_(model),
      settings_(settings),
      channel_(channel),
      conditioner_(channel),
      received_(start),
      planner_(model.voice_activity(), {settings.options.vad_filter, settings.options.multilingual},
               std::max(start, to_samples(settings.options.start))),
      context_(settings.initial_prompt),
      writer_(model.tokenizer(), settings.word_times) {}

void Track::push(const AudioBlock& block) {
  conditioner_.push(block, conditioned_);
  forward();
}

void Track::end() {
  conditioner_.flush(conditioned_);
  forward();
  planner_.end();
}

// Passes on the part of the new audio that lies in the time range.
void Track::forward() {
  const Options& options = settings_.options;
  int64_t count = std::ssize(conditioned_);
  if (options.end) count = std::clamp<int64_t>(to_samples(*options.end) - received_, 0, count);
  const int64_t skipped = std::clamp<int64_t>(to_samples(options.start) - received_, 0, count);
  planner_.push(std::span(conditioned_).first(count).subspan(skipped));
  received_ += count;
  conditioned_.clear();
}

const Window* Track::peek() {
  while (!next_) {
    next_ = planner_.next();
    if (!next_) return nullptr;
    const SpeechMap speech(next_->speech);
    // A recording this brief is a word that someone meant to send, however little of it is heard.
    const bool dictated = planner_.ended() &&
                          to_seconds(received_) - settings_.options.start <= kDictationSeconds &&
                          speech.seconds_above(SpeechMap::kLikely) >= kSyllableSeconds;
    const Evidence evidence = speech.evidence();
    next_->heed_detector = settings_.options.vad_filter && !dictated && evidence != Evidence::sure;
    if ((next_->heed_detector && evidence == Evidence::none) || !could_hold_speech(*next_)) {
      next_.reset();
    }
  }
  return &*next_;
}

bool Track::can_start() const {
  return jobs_.empty() || !settings_.options.condition_on_previous_text;
}

void Track::start_window(LanguageVotes& votes, Call& call) {
  if (!next_) return;
  const double speech = SpeechMap(next_->speech).seconds_above(SpeechMap::kCertain);
  next_->is_first = !std::exchange(started_, true);
  auto job = std::make_unique<WindowJob>(model_, settings_, std::move(*next_), call);
  next_.reset();
  job->start(votes.listen(model_, *job, speech, call), context_);
  jobs_.push_back(std::move(job));
}

void Track::remember(std::span<const Passage> passages) {
  for (const Passage& passage : passages) {
    if (passage.provenance.temperature > kMaxContextTemperature) {
      context_ = settings_.initial_prompt;
    } else {
      std::ranges::copy(token_ids(passage.tokens), std::back_inserter(context_));
    }
  }
  const auto excess = std::ssize(context_) - model_.architecture().text_positions;
  if (excess > 0) context_.erase(context_.begin(), context_.begin() + excess);
}

void Track::collect(std::vector<Segment>& segments, Summary& summary) {
  const auto release = [&] {
    for (const Passage& passage : held_) {
      std::optional<Segment> segment = writer_.write(passage);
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
      merge_overlap(model_.tokenizer(), held_overlap_, held_, result.passages);
    }
    release();
    held_ = std::move(result.passages);
    held_overlap_ = job.overlap();
    if (settings_.options.condition_on_previous_text) {
      // What the next window will hear again must not be in its prompt, or it would be skipped.
      const auto shared = std::ranges::find_if(
          held_, [this](const Passage& passage) { return passage.time.end > held_overlap_.start; });
      remember({held_.begin(), shared});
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
double Track::seconds_done() const {
  double seconds = to_seconds(next_ ? next_->start : std::min(planner_.position(), received_));
  for (const auto& job : jobs_) {
    if (job->search()) seconds -= (job->time().end - job->time().start) / 2;
  }
  return seconds;
}

}  // namespace harken
