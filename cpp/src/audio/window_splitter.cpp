#include "audio/window_splitter.h"

#include <algorithm>
#include <cmath>

#include "audio/speech_map.h"

namespace harken {
namespace {

constexpr size_t kWholeWindow = to_samples(kWindowSeconds);
// Enough samples to keep the detector's network busy.
constexpr size_t kScoringBatch = voice_frames(8) * kVoiceFrame;
// Speakers seldom change language across a shorter pause.
constexpr int kUtterancePause = voice_frames(0.4);
// Shorter windows would each cost a search, and have less context.
constexpr int kEarliestCut = WindowSplitter::kLatestCut / 2;
// Long enough for two windows to write several of the same words.
constexpr int kOverlap = voice_frames(5);

// Lowers isolated high scores: noise makes the scores flicker, which must not break up a pause.
void suppress_isolated_peaks(std::span<float> speech) {
  constexpr double kMinLikelySeconds = SpeechMap::kLeastFrames * kVoiceFrameSeconds;
  const SpeechMap map(speech);
  int first = 0;
  for (Pause pause = map.next_pause(0); pause.first < map.size(); pause = map.next_pause(first)) {
    if (map.seconds_above(SpeechMap::kLikely, first, pause.first) < kMinLikelySeconds) {
      std::fill(speech.begin() + first, speech.begin() + pause.first,
                std::nextafter(SpeechMap::kPossible, 0.0F));
    }
    first = pause.end;
  }
}

}  // namespace

WindowSplitter::WindowSplitter(Network& voice_activity, const Options& options, int64_t start)
    : voice_activity_(voice_activity, options.vad_threshold),
      skips_silence_(options.vad_filter),
      cuts_at_utterances_(options.multilingual),
      long_pause_(voice_frames(options.vad_min_silence)),
      padding_(std::min(voice_frames(options.vad_padding), long_pause_ / 2)),
      position_(start) {}

void WindowSplitter::push(std::span<const float> samples) {
  samples_.insert(samples_.end(), samples.begin(), samples.end());
}

// Batches have a fixed size, so that the windows do not depend on how the audio arrived.
void WindowSplitter::score() {
  const size_t scored = std::min(speech_.size() * kVoiceFrame, samples_.size());
  const size_t count = std::min(samples_.size() - scored, kScoringBatch);
  voice_activity_.score(std::span(samples_).subspan(scored, count), speech_);
  suppress_isolated_peaks(speech_);
}

std::optional<AudioWindow> WindowSplitter::next() {
  for (;; score()) {
    const bool complete = ended_ && speech_.size() * kVoiceFrame >= samples_.size();
    if (!skips_silence_ || skip_to_speech()) {
      const SpeechMap map(speech_);
      if (const std::optional<int> cut = closing_pause()) return take(*cut);
      if (complete && samples_.empty()) return std::nullopt;
      if (complete && samples_.size() <= kWholeWindow) return take(map.size());
      if (speech_.size() * kVoiceFrame > kWholeWindow && samples_.size() > kWholeWindow) {
        return take_full_window();
      }
    } else if (complete) {
      discard(static_cast<int>(speech_.size()));
    }
    if (complete || (!ended_ && samples_.size() < speech_.size() * kVoiceFrame + kScoringBatch)) {
      return std::nullopt;
    }
  }
}

// Drops a long pause at the front. False if no speech has come yet.
bool WindowSplitter::skip_to_speech() {
  const SpeechMap map(speech_);
  const Pause pause = map.next_pause(0);
  const int onset = pause.first == 0 ? pause.end : 0;
  if (onset == map.size()) {
    discard(std::max(0, onset - long_pause_ - 1));
    return false;
  }
  if (onset > long_pause_) discard(onset - padding_);
  return true;
}

// The frame at which a pause ends the window early, if one does.
std::optional<int> WindowSplitter::closing_pause() const {
  const SpeechMap map(speech_);
  const int limit = std::min(map.size(), kLatestCut);
  for (Pause pause = map.next_pause(0); pause.first < limit; pause = map.next_pause(pause.end)) {
    if (pause.first == 0) continue;
    if (skips_silence_ && pause.length() > long_pause_) return pause.first + padding_;
    if (cuts_at_utterances_ && pause.length() >= kUtterancePause && pause.end < map.size() &&
        map.seconds_above(SpeechMap::kLikely, 0, pause.first) > kPhrase - kVoiceFrameSeconds) {
      return std::min(pause.middle(), pause.first + padding_);
    }
  }
  return std::nullopt;
}

AudioWindow WindowSplitter::take_full_window() {
  const SpeechMap map(speech_);
  const std::optional<Pause> pause = map.longest_pause(kEarliestCut, kLatestCut);
  AudioWindow window = pause ? take(pause->middle()) : take(kLatestCut, kOverlap);
  window.is_continued = true;
  return window;
}

AudioWindow WindowSplitter::take(int frames, int overlap_frames) {
  const auto end = samples_.begin() + std::min(frames * kVoiceFrame, samples_.size());
  AudioWindow window{position_,
                     {samples_.begin(), end},
                     {speech_.begin(), speech_.begin() + frames},
                     overlap_frames * VoiceActivity::kFrame};
  discard(frames - overlap_frames);
  return window;
}

void WindowSplitter::discard(int frames) {
  const size_t count = std::min(frames * kVoiceFrame, samples_.size());
  samples_.erase(samples_.begin(), samples_.begin() + count);
  speech_.erase(speech_.begin(), speech_.begin() + frames);
  position_ += static_cast<int64_t>(count);
}

}  // namespace harken
