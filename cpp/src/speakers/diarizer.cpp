#include "speakers/diarizer.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

namespace harken {
namespace {

// The segmentation network is least sure near a chunk's ends, so a neighbour answers for those.
constexpr int kMarginFrames = Chunk::kVoiceFrames / 8;
constexpr int kHopFrames = Chunk::kVoiceFrames - 2 * kMarginFrames;
constexpr int kBatchChunks = 4;
// With one frame more, to know that the batch's last chunk is not the recording's.
constexpr int kBatchFrames = kBatchChunks * kHopFrames + 2 * kMarginFrames + 1;

// The segmentation network hears voices in some music and noise, and takes far longer.
bool may_hold_speech(const AudioSpan& audio) { return audio.map().level() != Speech::none; }

}  // namespace

Diarizer::Diarizer(const SpeakerSetup& setup, int64_t start)
    : setup_(setup),
      voice_activity_(*setup.voice_activity, setup.vad_threshold),
      segmenter_(setup.segmentation),
      sampler_(*setup.embedding, setup.names),
      audio_(start),
      covered_until_(to_seconds(start)) {}

void Diarizer::push(std::span<const float> samples) {
  unscored_.insert(unscored_.end(), samples.begin(), samples.end());
}

void Diarizer::score(size_t count) {
  const std::span<const float> samples = std::span(unscored_).first(count);
  std::vector<float> scores;
  voice_activity_.score(samples, scores);
  for (size_t frame = 0; frame < scores.size(); ++frame) {
    const std::span<const float> rest = samples.subspan(frame * kVoiceFrame);
    audio_.append(rest.first(std::min(kVoiceFrame, rest.size())), scores[frame]);
  }
  unscored_.erase(unscored_.begin(), unscored_.begin() + count);
}

void Diarizer::process(const std::function<void()>& yield) {
  while (audio_.frames() + unscored_.size() / kVoiceFrame >= kBatchFrames) {
    score((kBatchFrames - audio_.frames()) * kVoiceFrame);
    process_batch(false, yield);
  }
}

void Diarizer::process_batch(bool has_ended, const std::function<void()>& yield) {
  const AudioSpan all = audio_.first(audio_.frames());
  std::vector<AudioSpan> spans;
  std::vector<TimeSpan> owned;
  for (int first = 0; first < kBatchChunks * kHopFrames; first += kHopFrames) {
    const int end = std::min(first + Chunk::kVoiceFrames, all.frames());
    const bool is_last = has_ended && end == all.frames();
    const TimeSpan own{covered_until_, audio_.time(is_last ? end : end - kMarginFrames).end};
    covered_until_ = own.end;
    if (may_hold_speech(all.part(first, end))) {
      spans.push_back(all.part(first, end));
      owned.push_back(own);
    }
    if (is_last) break;
  }

  yield();
  std::vector<Chunk> chunks = segmenter_.run(spans);
  std::vector<SpeechExcerpt> excerpts;
  for (size_t i = 0; i < chunks.size(); ++i) {
    std::ranges::copy(sampler_.plan(chunks[i], owned[i]), std::back_inserter(excerpts));
    chunks_.push_back({std::move(chunks[i]), owned[i]});
  }
  yield();
  std::ranges::move(sampler_.sample(all, excerpts), std::back_inserter(samples_));
  audio_.discard(has_ended ? all.frames() : kBatchChunks * kHopFrames);
}

void Diarizer::end(const std::function<void()>& yield) {
  process(yield);
  score(unscored_.size());
  // A last, partial frame may have filled a batch.
  if (audio_.frames() == kBatchFrames) process_batch(false, yield);
  process_batch(true, yield);
}

Voice Diarizer::voice_during(std::span<const TimeSpan> times, const std::function<void()>& yield) {
  end(yield);
  Voice voice;
  for (const VoiceSample& sample : samples_) {
    const double middle = (sample.time.start + sample.time.end) / 2;
    const auto time = std::ranges::lower_bound(times, middle, {}, &TimeSpan::end);
    if (time != times.end() && time->start <= middle) voice.add(sample);
  }
  return voice;
}

Clustering Diarizer::find_voices(SpeakerCount count, const std::function<void()>& yield) {
  end(yield);
  std::vector<LocalLabels> labels;
  if (segmenter_.tells_speakers_apart()) {
    for (const PlacedChunk& placed : chunks_)
      labels.push_back(label_samples(placed.chunk, samples_));
  }
  return cluster_speakers(samples_, labels, sampler_.scale(), count, setup_.known, yield);
}

bool Diarizer::heard_overlap() const {
  return std::ranges::any_of(chunks_, [](const PlacedChunk& placed) {
    return std::ranges::any_of(placed.chunk.speakers,
                               [](uint8_t bits) { return std::popcount(bits) > 1; });
  });
}

Diarizer::Labels Diarizer::finish(std::span<const SpokenWord> words, SpeakerCount count,
                                  const std::function<void()>& yield) {
  const Clustering found = find_voices(count, yield);
  std::vector<VoiceSpan> spans;
  for (const auto& [chunk, own] : chunks_) {
    add_voice_spans(chunk, own, samples_, found.voice_of, spans);
  }
  // A model may write words where no speech was detected. Give them all to one speaker.
  if (spans.empty()) {
    for (const SpokenWord& word : words) spans.push_back({word.time, 0});
  }
  if (spans.empty()) return {};

  const std::vector<std::string> names = name_voices(found.voices, sampler_.scale(), setup_.known);
  std::map<int, Speaker> speakers;  // by voice
  Labels labels;
  for (const auto& [time, voice] : join_turns(spans)) {
    const auto [entry, is_new] =
        speakers.try_emplace(voice, numbered_speaker(static_cast<int>(speakers.size())));
    if (is_new && !names.empty() && !names[voice].empty()) entry->second.name = names[voice];
    labels.turns.push_back({time.start, time.end, entry->second});
  }
  labels.word_speakers.reserve(words.size());
  for (const int voice : voices_of_words(spans, words)) {
    labels.word_speakers.push_back(speakers.at(voice));
  }
  return labels;
}

}  // namespace harken
