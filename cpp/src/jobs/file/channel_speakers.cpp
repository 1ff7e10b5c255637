#include "jobs/file/channel_speakers.h"

#include <algorithm>
#include <utility>

#include "recognition/segments.h"
#include "speakers/leaks.h"

namespace harken {
namespace {

int channel_of(const Segment& segment) { return segment.speaker.value_or(Speaker()).number; }

std::span<Word> words_of(Segment& segment) {
  return segment.words ? std::span(*segment.words) : std::span<Word>();
}

}  // namespace

size_t remove_leaks(Model& model, std::span<const Envelope* const> envelopes,
                    std::vector<Segment>& segments, const std::function<void()>& yield) {
  std::vector<ChannelWords> channels;
  for (const Envelope* envelope : envelopes) channels.push_back({envelope, {}});
  for (Segment& segment : segments) {
    for (const Word& word : words_of(segment)) {
      channels[channel_of(segment)].words.push_back({word.start, word.end});
    }
  }
  const std::vector<std::vector<bool>> leaks = find_leaks(channels, yield);

  const Speaker nobody{-1, ""};
  std::vector<size_t> next_word(channels.size());
  std::vector<Segment> kept;
  size_t removed = 0;
  for (Segment& segment : segments) {
    const int channel = channel_of(segment);
    std::vector<Speaker> speakers(words_of(segment).size(), numbered_speaker(channel));
    const size_t removed_before = removed;
    for (Speaker& speaker : speakers) {
      if (!leaks[channel][next_word[channel]++]) continue;
      speaker = nobody;
      ++removed;
    }
    if (removed == removed_before) {
      kept.push_back(std::move(segment));
      continue;
    }
    for (Segment& part : split_by_speaker(model, {&segment, 1}, speakers)) {
      if (part.speaker != nobody) kept.push_back(std::move(part));
    }
  }
  segments = std::move(kept);
  return removed;
}

void name_channels(std::deque<Diarizer>& diarizers, std::span<const KnownVoice> known,
                   std::vector<Segment>& segments, const std::function<void()>& yield) {
  // Only while a channel has words, since at other times it may hold a leak of another voice.
  std::vector<std::vector<TimeSpan>> times(diarizers.size());
  for (const Segment& segment : segments) {
    times[channel_of(segment)].push_back({segment.start, segment.end});
  }
  std::vector<Voice> voices;
  std::vector<VoiceScale> scales;
  for (size_t channel = 0; channel < diarizers.size(); ++channel) {
    voices.push_back(diarizers[channel].voice_during(times[channel], yield));
    scales.push_back(diarizers[channel].scale());
  }
  const std::vector<std::string> names = name_voices(voices, scales, known);
  for (Segment& segment : segments) {
    const int channel = channel_of(segment);
    if (names[channel].empty()) continue;
    segment.speaker = {channel, names[channel]};
    for (Word& word : words_of(segment)) word.speaker = segment.speaker;
  }
}

}  // namespace harken
