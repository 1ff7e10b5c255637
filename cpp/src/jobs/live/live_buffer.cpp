#include "jobs/live/live_buffer.h"

#include <algorithm>

#include "text/words.h"

namespace harken {
namespace {

// In seconds. Longer audio makes passes slow and adds errors.
constexpr double kTrimAbove = 14;
// In seconds. With less before them, new words are heard worse.
constexpr double kKeptAudio = 6;
// About a sentence. Every pass that follows a cut has to read them.
constexpr int kContextTokens = 32;

}  // namespace

AudioSpan LiveBuffer::new_audio(int frames) const {
  return first(frames).part(std::min(first_new_frame(), frames), frames);
}

int LiveBuffer::first_unwritten_frame() const {
  return has_new_words() ? frame_at(words_.back().end()) : first_new_frame();
}

std::optional<LiveBuffer::Cut> LiveBuffer::due_cut(size_t max_tokens) const {
  // Dense scripts fill the decoder's positions before they fill the window.
  if (tokens_of(words_).size() > max_tokens) {
    const size_t half = (words_.size() + 1) / 2;
    return Cut{half, frame_at(words_[half - 1].end())};
  }
  if (now() - start() <= kTrimAbove) return std::nullopt;
  // The longest pause in the later half of what can go, since each cut has all the rest encoded
  // again.
  const double latest = now() - kKeptAudio;
  std::optional<Cut> best;
  double longest = -1;
  for (size_t i = 1; i < words_.size() && words_[i].start() <= latest; ++i) {
    const double pause = words_[i].start() - words_[i - 1].end();
    if (words_[i].start() < (start() + latest) / 2 || pause < longest) continue;
    longest = pause;
    best = Cut{i, frame_at(words_[i].start() - pause / 2)};
  }
  return best;
}

bool LiveBuffer::is_overgrown() const { return now() - start() > kTrimAbove + kKeptAudio; }

LiveBuffer::Cut LiveBuffer::all_but(int lead_in) const {
  const std::span<const float> said = first(first_new_frame()).speech;
  const auto last_sound = std::find_if(said.rbegin(), said.rend(),
                                       [](float speech) { return speech >= SpeechMap::kPossible; });
  return {words_.size(), std::max(static_cast<int>(said.rend() - last_sound), frames() - lead_in)};
}

void LiveBuffer::discard(Cut cut) {
  std::ranges::copy(token_ids(tokens_of(std::span(words_).first(cut.words))),
                    std::back_inserter(context_));
  auto kept = context_.end() - std::min<ptrdiff_t>(std::ssize(context_), kContextTokens);
  while (kept != context_.end() && !starts_character(tokenizer_, *kept)) ++kept;
  context_.erase(context_.begin(), kept);
  words_.erase(words_.begin(), words_.begin() + cut.words);
  ScoredAudio::discard(cut.frames);
}

}  // namespace harken
