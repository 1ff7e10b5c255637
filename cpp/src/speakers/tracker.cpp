#include "speakers/tracker.h"

#include <algorithm>
#include <array>
#include <utility>

namespace harken {
namespace {

// Words wait for minutes only while a stream cannot tell their language.
constexpr int kMostFrames = voice_frames(300);
constexpr int kFramesDiscarded = voice_frames(5);
// A stream that is behind confirms many words at once. Each chunk then labels this much of them,
// and has some audio after that to judge by.
constexpr double kSecondsInChunk = 5;
constexpr double kLookAhead = 2.5;
// The excerpt of a sample that ends later than this before the chunk does is still growing.
constexpr double kUnsettledSeconds = 0.5;

}  // namespace

SpeakerTracker::SpeakerTracker(SpeakerSetup setup, int most_speakers)
    : setup_(std::move(setup)),
      segmenter_(setup_.segmentation),
      sampler_(*setup_.embedding, setup_.names),
      history_(most_speakers, setup_.known) {}

void SpeakerTracker::begin_stream() { stream_start_ = audio_.time(audio_.frames()).end; }

void SpeakerTracker::append(std::span<const float> frame, float speech, double settled_time) {
  std::array<float, kVoiceFrame> whole{};  // a stream's last frame may be partial
  std::ranges::copy(frame, whole.begin());
  audio_.append(whole, speech);
  const int needless = std::max(audio_.frame_at(stream_start_ + settled_time) - Chunk::kVoiceFrames,
                                audio_.frames() - kMostFrames);
  if (needless >= kFramesDiscarded) audio_.discard(needless);
}

std::vector<Speaker> SpeakerTracker::label(std::vector<SpokenWord> given) {
  for (SpokenWord& word : given)
    word.time = {stream_start_ + word.time.start, stream_start_ + word.time.end};
  std::span<const SpokenWord> words = given;
  std::vector<Speaker> speakers;
  while (!words.empty()) {
    const double limit = words.front().time.start + kSecondsInChunk;
    size_t count = 1;
    while (count < words.size() && words[count].time.end <= limit) ++count;
    const int end = audio_.frame_at(words[count - 1].time.end + kLookAhead);
    const AudioSpan audio = audio_.first(end).part(std::max(0, end - Chunk::kVoiceFrames), end);
    std::ranges::move(label_in(audio, words.first(count)), std::back_inserter(speakers));
    last_time_ = words[count - 1].time;
    last_text_ = words[count - 1].text;
    last_speaker_ = speakers.back();
    words = words.subspan(count);
  }
  return speakers;
}

std::vector<Speaker> SpeakerTracker::label_in(const AudioSpan& audio,
                                              std::span<const SpokenWord> words) {
  const Chunk chunk = std::move(segmenter_.run({&audio, 1}).front());
  const TimeSpan time = audio.time();
  history_.hear(sampler_.sample(audio, sampler_.plan(chunk, {sampled_until_, time.end})),
                segmenter_.tells_speakers_apart() ? &chunk : nullptr, sampler_.scale());
  std::vector<VoiceSpan> spans;
  add_voice_spans(chunk, time, history_.samples(), history_.voice_of(), spans);

  std::vector<Speaker> speakers(words.size(), last_speaker_);
  if (!spans.empty()) {
    std::vector<SpokenWord> context;
    if (!last_text_.empty() && last_time_.start >= time.start)
      context.push_back({last_time_, last_text_});
    context.insert(context.end(), words.begin(), words.end());
    const std::vector<int> voices = voices_of_words(spans, context);
    std::ranges::transform(std::span(voices).last(words.size()), speakers.begin(),
                           [this](int voice) { return history_.speaker_of(voice); });
  }
  history_.keep_until(time.end - kUnsettledSeconds);
  if (!history_.samples().empty()) sampled_until_ = history_.samples().back().time.end;
  return speakers;
}

}  // namespace harken
