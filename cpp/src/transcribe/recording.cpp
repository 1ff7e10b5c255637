#include "transcribe/recording.h"

#include <algorithm>
#include <utility>

namespace harken {

Recording::Recording(Model& model, const Settings& settings, std::unique_ptr<AudioSource> source,
                     std::optional<std::vector<Segment>> known)
    : model_(model),
      settings_(settings),
      source_(std::move(source)),
      votes_(settings),
      decodes_(!known),
      segments_(std::move(known).value_or(std::vector<Segment>())) {
  const Options& options = settings.options;
  summary_.warnings = settings.warnings;
  const bool channels = options.speakers == Options::Speakers::channels;
  tracks_.push_back(
      std::make_unique<Track>(model, settings, channels ? std::optional(0) : std::nullopt, 0));
  if (options.speakers == Options::Speakers::voices) {
    const std::u8string file(options.speaker_model.begin(), options.speaker_model.end());
    diarizer_.emplace(model.speaker_network(file));
  }
}

bool Recording::advance(Call& call) {
  call.checkpoint();
  bool waiting = false;
  for (const auto& track : tracks_) {
    const Window* window = track->peek();
    if (window && track->can_start()) {
      listen_for_voices(*window);
      if (decodes_) {
        track->start_window(votes_, call);
      } else {
        track->skip_window();
      }
      return true;
    }
    waiting |= window != nullptr;
  }
  // Reading on for one channel while another waits would pile up its audio.
  if (waiting || !source_) return false;
  read(call);
  return true;
}

void Recording::read(Call& call) {
  const Options& options = settings_.options;
  call.pause();
  const std::optional<AudioBlock> block = source_->read();
  if (block) {
    const int64_t position = tracks_.front()->received();
    const int channels = std::min(block->channels, Conditioner::kMaxChannels);
    while (options.speakers == Options::Speakers::channels && std::ssize(tracks_) < channels) {
      tracks_.push_back(
          std::make_unique<Track>(model_, settings_, static_cast<int>(tracks_.size()), position));
    }
    for (const auto& track : tracks_) track->push(*block);
  }
  if (block && !(options.end && tracks_.front()->received() >= to_samples(*options.end))) return;
  source_.reset();
  for (const auto& track : tracks_) {
    track->end();
    summary_.duration = std::max(summary_.duration, to_seconds(track->received()));
  }
}

void Recording::listen_for_voices(const Window& window) {
  if (!diarizer_) return;
  const size_t own = window.samples.size() - window.overlap;
  diarizer_->add(to_seconds(window.start), std::span(window.samples).first(own),
                 std::span(window.speech)
                     .first(window.speech.size() - window.overlap / VoiceActivity::kFrame));
}

void Recording::list_running(std::vector<WindowJob*>& jobs) const {
  for (const auto& track : tracks_) {
    for (const auto& job : track->jobs()) {
      if (job->search()) jobs.push_back(job.get());
    }
  }
}

bool Recording::done() const {
  return std::ranges::all_of(tracks_, [](const auto& track) { return track->done(); });
}

double Recording::seconds_done() const {
  double seconds = tracks_.front()->seconds_done();
  for (const auto& track : tracks_) seconds = std::min(seconds, track->seconds_done());
  return seconds;
}

std::vector<Example> Recording::take_examples() {
  std::vector<Example> examples;
  for (const auto& track : tracks_) {
    for (const auto& job : track->jobs()) {
      std::ranges::move(std::exchange(job->result().examples, {}), std::back_inserter(examples));
    }
  }
  return examples;
}

std::vector<Segment> Recording::collect(Call& call) {
  for (const auto& track : tracks_) track->collect(segments_, summary_);
  const Options::Speakers speakers = settings_.options.speakers;
  if (speakers != Options::Speakers::none && !done()) return {};
  if (speakers == Options::Speakers::voices) label_voices(call);
  if (speakers == Options::Speakers::channels) order_channels();

  for (Segment& segment : segments_) segment.id = next_id_++;
  if (done()) {
    std::ranges::sort(summary_.dropped, {}, &DroppedRange::start);
    if (next_id_ > 0 || settings_.languages.size() == 1) summary_.language = votes_.leader().code;
  }
  return std::exchange(segments_, {});
}

void Recording::label_voices(Call& call) {
  if (!diarizer_) return;
  std::vector<TimeSpan> words;
  for (const Segment& segment : segments_) {
    for (const Word& word : segment.words.value_or(std::vector<Word>())) {
      words.push_back({word.start, word.end});
    }
  }
  const Options& options = settings_.options;
  Diarizer::Labels labels =
      diarizer_->finish(words, {options.min_speakers, options.max_speakers}, call.checkpoint);
  segments_ = split_by_speaker(model_.tokenizer(), segments_, labels.word_speakers);
  summary_.turns = std::move(labels.turns);
}

// People may talk at once, so segments of different channels may overlap.
void Recording::order_channels() {
  std::ranges::stable_sort(segments_, {}, &Segment::start);
  for (const Segment& segment : segments_) {
    summary_.turns.push_back({segment.start, segment.end, segment.speaker.value_or(0)});
  }
}

}  // namespace harken
