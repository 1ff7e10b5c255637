#include "speakers/diarizer.h"

#include <utility>

#include "audio/sample_rate.h"
#include "speakers/excerpts.h"

namespace harken {

void Diarizer::add(double start_seconds, std::span<const float> samples,
                   std::span<const float> speech) {
  const size_t full_length = embedder_.excerpt_length();
  const std::vector<SpeechExcerpt> excerpts = plan_excerpts(speech, samples.size(), full_length);
  std::vector<std::span<const float>> audio;
  audio.reserve(excerpts.size());
  for (const SpeechExcerpt& excerpt : excerpts) {
    audio.push_back(samples.subspan(excerpt.begin, excerpt.end - excerpt.begin));
  }

  std::vector<std::vector<float>> embeddings = embedder_.embed(audio);
  const auto seconds = [&](size_t sample) { return start_seconds + to_seconds(sample); };
  for (size_t i = 0; i < excerpts.size(); ++i) {
    if (embeddings[i].empty()) continue;
    const TimeSpan time{seconds(excerpts[i].own_begin), seconds(excerpts[i].own_end)};
    const double evidence = (time.end - time.start) * audio[i].size() / full_length;
    voice_samples_.push_back({time, static_cast<float>(evidence), std::move(embeddings[i])});
  }
}

Diarizer::Labels Diarizer::finish(std::span<const TimeSpan> words, SpeakerCount count,
                                  const std::function<void()>& yield) {
  const std::vector<int> speakers =
      cluster_speakers(voice_samples_, embedder_.scale(), count, yield);
  std::vector<SpeakerTurn> pieces;
  pieces.reserve(speakers.size());
  for (size_t i = 0; i < speakers.size(); ++i) {
    pieces.push_back({voice_samples_[i].time.start, voice_samples_[i].time.end, speakers[i]});
  }
  // Whisper may write words where no speech was detected. Give them all to one speaker.
  if (pieces.empty()) {
    for (const TimeSpan word : words) pieces.push_back({word.start, word.end, 0});
  }

  Labels labels{join_turns(pieces), {}};
  labels.word_speakers.reserve(words.size());
  for (const TimeSpan word : words) {
    labels.word_speakers.push_back(speaker_of_word(labels.turns, word));
  }
  return labels;
}

}  // namespace harken
