#include "jobs/live/stream.h"

#include <algorithm>
#include <utility>

#include "recognition/recognizer.h"
#include "speakers/setup.h"

namespace harken {
namespace {

// In frames. Longer than the gap of a stop consonant, once the detector's own delay is added.
constexpr int kWordPause = Pause::kShortest - 1;
// It leaves room in a window for a family's padding.
constexpr int kMaxFrames = voice_frames(24);

// Seconds between passes. Less seldom brings a new word, and with more the text is no longer live.
constexpr double kShortestInterval = 0.2;
constexpr double kLongestInterval = 3;

std::shared_ptr<SpeakerTracker> open_tracker(Model& model, const Options& options, Call& call) {
  if (!options.finds_voices()) return nullptr;
  const PauseOnExit pause(call);
  return std::make_shared<SpeakerTracker>(prepare_speakers(model, options, call.yield),
                                          options.speakers.most);
}

}  // namespace

Stream::Stream(std::shared_ptr<Model> model, Options options, AudioFormat format,
               std::function<void()> poll, StreamSharing sharing)
    : model_(std::move(model)),
      recognizer_(model_->open_recognizer(std::move(options))),
      format_(format),
      sharing_(std::move(sharing)),
      call_(model_->engine(), kLive, std::move(poll), sharing_.give_way),
      input_(recognizer_->options().max_backlog),
      voice_activity_(model_->voice_activity(), recognizer_->options().vad_threshold),
      audio_(recognizer_->tokenizer()),
      speakers_(sharing_.speakers ? sharing_.speakers
                                  : open_tracker(*model_, recognizer_->options(), call_)),
      warnings_(recognizer_->settings().warnings),
      writer_(recognizer_->tokenizer(), recognizer_->settings(), speakers_.get()),
      utterance_(*recognizer_, audio_, writer_, sharing_.other_words) {
  if (speakers_) std::ranges::copy(speakers_->warnings(), std::back_inserter(warnings_));
}

void Stream::feed(std::span<const float> samples) {
  input_.push({samples, format_.channels, format_.rate});
  wake();
}

void Stream::end() {
  input_.end();
  wake();
}

void Stream::set_hotwords(std::vector<std::string> terms) {
  const std::scoped_lock lock(hotwords_mutex_);
  new_hotwords_ = std::move(terms);
}

double Stream::waiting() const {
  model_->engine().check_open();
  return input_.seconds();
}

double Stream::interval() const {
  return recognizer_->options().update_interval.value_or(
      std::min(std::clamp(pass_seconds_ / sharing_.share, kShortestInterval, kLongestInterval),
               recognizer_->options().max_backlog / 2));
}

// Scores what has arrived, and concludes the utterances that end in it. False if there was nothing.
bool Stream::receive() {
  model_->engine().check_process();
  model_->engine().check_open();
  std::unique_lock lock(hotwords_mutex_);
  const auto terms = std::exchange(new_hotwords_, std::nullopt);
  lock.unlock();
  if (terms) recognizer_->set_hotwords(*terms);
  if (next_frame_ == scores_.size()) {
    received_.clear();
    scores_.clear();
    next_frame_ = 0;
    input_.take(kVoiceFrame, voice_frames(kMaxUpdateSeconds), received_);
    voice_activity_.score(received_, scores_);
  }
  look_for_ending();
  while (next_frame_ < scores_.size()) {
    const std::span<const float> rest = std::span(received_).subspan(next_frame_ * kVoiceFrame);
    append(rest.first(std::min(kVoiceFrame, rest.size())), scores_[next_frame_]);
    ++next_frame_;
    look_for_ending();
  }
  return !scores_.empty();
}

void Stream::append(std::span<const float> frame, float speech) {
  audio_.append(frame, speech);
  if (speakers_) {
    if (!std::exchange(has_begun_, true)) speakers_->begin_stream();
    speakers_->append(frame, speech, settled_time());
  }
  revised_ = false;
  voiced_frames_ = speech >= SpeechMap::kLikely ? voiced_frames_ + 1 : 0;
  if (!speech_since_ && voiced_frames_ >= SpeechMap::kLeastFrames) {
    speech_since_ = std::max(0.0, audio_.now() - SpeechMap::kLeastFrames * kVoiceFrameSeconds);
  }
  const bool sounds = speech_since_ && speech >= SpeechMap::kPossible;
  quiet_frames_ = sounds ? 0 : std::min(quiet_frames_ + 1, kMaxFrames);
  if (speech_since_) return;
  // Dictation keeps a short pause before its speech, as a file does.
  const bool is_idle = audio_.words().empty() && !recognizer_->options().dictation;
  if (is_idle || is_long_pause()) utterance_.release();
}

bool Stream::is_long_pause() const {
  return quiet_frames_ > voice_frames(recognizer_->options().vad_min_silence);
}

bool Stream::is_behind() const {
  const auto unread = static_cast<double>(scores_.size() - next_frame_) * kVoiceFrameSeconds;
  return unread + input_.seconds() > kLongestInterval;
}

void Stream::look_for_ending() {
  if (!speech_since_) return;
  // Catching up is quicker in whole windows, so it passes over short pauses.
  const bool hurried = !is_long_pause() && !recognizer_->options().multilingual;
  if (quiet_frames_ >= voice_frames(recognizer_->options().end_silence) &&
      !(hurried && is_behind())) {
    utterance_.conclude(call_);
    writer_.end_utterance();
    speech_since_.reset();
  } else if (audio_.frames() >= kMaxFrames) {
    utterance_.make_room(call_);
  }
}

Update Stream::update() {
  const PauseOnExit pause(call_);
  PassRecord record(model_->engine().profiler(), audio_.now(), input_.seconds());
  std::optional<Stage> stage(std::in_place, model_->engine().profiler(), "update");
  receive();
  // Tentative words would be out of date before they were shown.
  // With another model's hypothesis, a pass could only confirm words, which dictation does not
  // want.
  const bool is_useful = !(sharing_.other_words && recognizer_->options().dictation);
  if (speech_since_ && !revised_ && is_useful && !is_behind() && audio_.frames() > 0) {
    const Clock::time_point start = Clock::now();
    utterance_.revise(quiet_frames_ >= kWordPause, call_);
    revised_ = true;
    note_pass(seconds_between(start, Clock::now()));
  }
  stage.reset();
  return report(record);
}

void Stream::note_pass(double seconds) {
  constexpr double kRate = 0.15;  // of a moving average over about seven passes
  pass_seconds_ = (1 - kRate) * pass_seconds_ + kRate * seconds;
  // In seconds. The text then trails the speech by over two.
  constexpr double kSlowPass = 1.5;
  constexpr int kSlowPassesToWarn = 3;  // in a row, since one may only have had to wait
  const bool is_alone = recognizer_->options().hypothesis_model.empty();
  slow_passes_ = seconds > kSlowPass ? slow_passes_ + 1 : 0;
  if (is_alone && slow_passes_ == kSlowPassesToWarn && !std::exchange(warned_, true)) {
    writer_.warn(model_->bundle().manifest().name +
                 " cannot keep up with live audio here; use a smaller model, or give one as "
                 "hypothesis_model (--hypothesis-model base) to show text sooner");
  }
}

Update Stream::finish() {
  const PauseOnExit pause(call_);
  PassRecord record(model_->engine().profiler(), audio_.now(), input_.seconds());
  std::optional<Stage> stage(std::in_place, model_->engine().profiler(), "update");
  input_.end();
  while (receive()) continue;
  if (speech_since_ && audio_.frames() > 0) utterance_.conclude(call_);
  utterance_.finish(call_);
  writer_.release_mark();
  writer_.end_utterance();
  speech_since_.reset();
  finished_ = true;
  stage.reset();
  return report(record);
}

double Stream::seconds_until_due() const {
  return input_.ended() ? 0 : std::max(0.0, interval() - waiting());
}

Update Stream::report(PassRecord& record) {
  utterance_.expire_noises();
  Update update = writer_.take(utterance_.hypothesis(), utterance_.language());
  if (update.language) {
    language_ = update.language;
    if (recognizer_->options().dictation) model_->set_dictated_language(*language_);
  } else if (const Language* heard = utterance_.language();
             !language_ && utterance_.knows_language() && heard && !heard->code.empty()) {
    language_ = heard->code;
  }
  update.language = language_;
  update.time = audio_.now();
  update.lag = input_.seconds();
  update.speech_since = speech_since_;
  record.finish(update, recorded_hypothesis_);
  return update;
}

}  // namespace harken
