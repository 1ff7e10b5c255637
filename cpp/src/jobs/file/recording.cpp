#include "jobs/file/recording.h"

#include <algorithm>
#include <utility>

#include "audio/speech_map.h"
#include "jobs/file/channel_speakers.h"

namespace harken {

Recording::Recording(const Recognizer& recognizer, const SpeakerSetup* speakers,
                     std::unique_ptr<AudioSource> source, std::optional<std::vector<Segment>> known)
    : recognizer_(recognizer),
      source_(std::move(source)),
      language_(recognizer.settings()),
      speakers_(speakers),
      decodes_(!known),
      segments_(std::move(known).value_or(std::vector<Segment>())) {
  const Options& options = recognizer.options();
  summary_.warnings = recognizer.settings().warnings;
  // The resampler gets a second in which to settle.
  const double start = options.start.value_or(0);
  const int first = start > 2 ? source_->skip_to(static_cast<int>(start) - 1) : 0;
  add_channel(to_samples(first));
  if (speakers) std::ranges::copy(speakers->warnings, std::back_inserter(summary_.warnings));
}

void Recording::add_channel(int64_t position) {
  const Options& options = recognizer_.options();
  const auto number = static_cast<int>(channels_.size());
  channels_.push_back(std::make_unique<Channel>(
      recognizer_, language_, options.separates_channels() ? std::optional(number) : std::nullopt,
      position));
  if (!speakers_) return;
  const int64_t start = std::max(position, to_samples(options.start.value_or(0)));
  channels_.back()->share_audio_with(diarizers_.emplace_back(*speakers_, start));
}

bool Recording::advance(Call& call) {
  if (voter()) return false;
  // Reading and voice-activity detection do not need the engine, so let other calls use it.
  call.pause();
  call.check_cancelled();
  bool waiting = false;
  for (const auto& channel : channels_) {
    const AudioWindow* window = channel->peek();
    if (window && channel->can_open()) {
      if (decodes_) {
        channel->open_window(call);
        // Nothing more can be opened, so the vote can wait for those of other recordings.
        const bool is_last = channels_.size() == 1 && channel->has_opened_all();
        if (!is_last || language_.is_settled()) vote(call);
      } else {
        channel->skip_window();
      }
      return true;
    }
    waiting |= window != nullptr;
    // Windows vote in one order, however fast each channel is decoded.
    if (waiting && !language_.is_settled()) break;
  }
  if (start_windows()) return true;
  // Reading on for one channel while another waits would pile up the waiting channel's audio.
  if (waiting || !source_) return false;
  read();
  for (Diarizer& diarizer : diarizers_) diarizer.process(call.yield);
  return true;
}

void Recording::vote(Call& call) {
  for (const auto& channel : channels_) channel->vote(call);
  start_windows();
}

bool Recording::start_windows() {
  const bool has_ended = std::ranges::all_of(channels_, &Channel::has_opened_all);
  bool started = false;
  for (const auto& channel : channels_) started |= channel->start_windows(has_ended);
  return started;
}

const LanguageTracker* Recording::detect_language(Call& call) {
  Channel& channel = *channels_.front();
  bool has_speech = false;
  while (!(has_speech && language_.is_settled()) && !channel.has_opened_all()) {
    call.pause();
    call.check_cancelled();
    const AudioWindow* window = channel.peek();
    if (!window) {
      if (source_) read();
      continue;
    }
    const SpeechMap speech(window->speech);
    WindowJob job(recognizer_, *window, call);
    language_.choose([&] { return job.score_languages(call); }, speech.seconds());
    // Only its text tells a doubtful sound from noise.
    if (speech.level() < Speech::sustained) {
      job.start(*language_.current(), {},
                channel.is_lone_reply() ? Expectation::speech : Expectation::noise);
      job.finish(call);
    }
    if (speech.level() == Speech::sustained || !job.result().segments.empty()) {
      language_.vote(speech.seconds());
      has_speech = true;
    }
    channel.skip_window();
  }
  return has_speech ? &language_ : nullptr;
}

void Recording::read() {
  const Options& options = recognizer_.options();
  const std::optional<AudioBlock> block = source_->read();
  if (block) {
    const int64_t position = channels_.front()->received();
    const int channels = std::min(block->channels, Conditioner::kMaxChannels);
    while (options.separates_channels() && std::ssize(channels_) < channels) add_channel(position);
    for (const auto& channel : channels_) channel->push(*block);
  }
  if (block && !(options.end && channels_.front()->received() >= to_samples(*options.end))) return;
  source_.reset();
  for (const auto& channel : channels_) {
    channel->end();
    summary_.duration = std::max(summary_.duration, to_seconds(channel->received()));
  }
}

void Recording::list_running(std::vector<WindowJob*>& jobs) const {
  for (const auto& channel : channels_) channel->list_running(jobs);
}

bool Recording::done() const {
  return std::ranges::all_of(channels_, [](const auto& channel) { return channel->done(); });
}

double Recording::seconds_done() const {
  double seconds = channels_.front()->seconds_done();
  for (const auto& channel : channels_) seconds = std::min(seconds, channel->seconds_done());
  return seconds;
}

std::vector<Segment> Recording::collect(Call& call) {
  for (const auto& channel : channels_) channel->collect(segments_, summary_);
  const Options& options = recognizer_.options();
  if (options.labels_speakers() && !done()) return {};
  if (options.finds_voices()) label_voices(call);
  if (options.separates_channels()) label_channels(call);

  for (Segment& segment : segments_) {
    segment.id = next_id_++;
    written_.add(segment);
  }
  if (done()) {
    std::ranges::sort(summary_.dropped, {}, &DroppedRange::start);
    report_language();
  }
  return std::exchange(segments_, {});
}

void Recording::report_language() {
  const std::vector<Language>& languages = recognizer_.settings().languages;
  const auto most = languages.size() == 1
                        ? languages.begin()
                        : std::ranges::find(languages, written_.most(), &Language::code);
  if (most == languages.end() || most->code.empty()) return;
  summary_.language = most->code;
  summary_.language_probability = language_.share(*most);
}

void Recording::label_voices(Call& call) {
  if (diarizers_.empty()) return;
  std::vector<SpokenWord> words;
  for (const Segment& segment : segments_) {
    if (!segment.words) continue;
    for (const Word& word : *segment.words) words.push_back({{word.start, word.end}, word.text});
  }
  const Options& options = recognizer_.options();
  Diarizer::Labels labels = diarizers_.front().finish(
      words, {options.speakers.fewest, options.speakers.most}, call.yield);
  segments_ = split_by_speaker(recognizer_.model(), segments_, labels.word_speakers);
  summary_.turns = std::move(labels.turns);
}

void Recording::label_channels(Call& call) {
  std::vector<const Envelope*> envelopes(channels_.size());
  std::ranges::transform(channels_, envelopes.begin(),
                         [](const auto& channel) { return &channel->envelope(); });
  if (const size_t removed = remove_leaks(recognizer_.model(), envelopes, segments_, call.yield)) {
    summary_.warnings.push_back("speech leaks between the channels; " + std::to_string(removed) +
                                " of its words are written only for the louder channel");
  }
  if (speakers_) name_channels(diarizers_, speakers_->known, segments_, call.yield);
  // People may talk at once, so segments of different channels may overlap.
  std::ranges::stable_sort(segments_, {}, &Segment::start);
  for (const Segment& segment : segments_) {
    summary_.turns.push_back({segment.start, segment.end, segment.speaker.value_or(Speaker())});
  }
}

}  // namespace harken
