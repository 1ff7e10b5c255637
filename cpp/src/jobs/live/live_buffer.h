#pragma once

#include <optional>
#include <vector>

#include "audio/scored_audio.h"
#include "jobs/live/agreement.h"

namespace harken {

// The audio that a stream's passes decode, with the confirmed words that it still holds.
class LiveBuffer : private ScoredAudio {
 public:
  // Its first words, and the frames that hold them.
  struct Cut {
    size_t words;
    int frames;
  };

  explicit LiveBuffer(const Tokenizer& tokenizer) : tokenizer_(tokenizer) {}

  using ScoredAudio::append, ScoredAudio::first, ScoredAudio::frames, ScoredAudio::window;
  double start() const { return time(0).start; }
  double now() const { return time(frames()).end; }

  const std::vector<LiveWord>& words() const { return words_; }
  void set_words(std::vector<LiveWord> words) { words_ = std::move(words); }
  // The end of the confirmed text whose audio is gone.
  std::span<const int> context() const { return context_; }
  void forget_context() { context_.clear(); }

  // Says that no more words will be written for the audio before this frame.
  void conclude(int frame) { concluded_ = time(frame).end; }
  double concluded() const { return std::max(concluded_, start()); }
  int first_new_frame() const { return frame_at(concluded_); }
  // The part of the first `frames` that came since.
  AudioSpan new_audio(int frames) const;
  bool has_new_words() const { return !words_.empty() && words_.back().end() > concluded_; }
  int first_unwritten_frame() const;

  // The next cut that it needs, to be quick to decode and to hold at most `max_tokens`.
  std::optional<Cut> due_cut(size_t max_tokens) const;
  // Whether it has long needed a cut, and had no place for one.
  bool is_overgrown() const;
  // All of it, but for up to `lead_in` frames in which nothing was said.
  Cut all_but(int lead_in) const;
  // Its words move into the context.
  void discard(Cut cut);

 private:
  const Tokenizer& tokenizer_;
  std::vector<LiveWord> words_;
  std::vector<int> context_;
  double concluded_ = 0;
};

}  // namespace harken
