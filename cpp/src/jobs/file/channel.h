#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "audio/conditioner.h"
#include "families/whisper/language_votes.h"
#include "families/whisper/window_job.h"
#include "transcript/segments.h"

namespace harken {

// Transcribes one mono stream of a recording (one of its channels, or their mix), from audio blocks
// to ordered segments.
class Channel {
 public:
  // `start` is the sample, on the recording's clock, at which its first block begins.
  Channel(const WindowDecoder& decoder, Network& voice_activity, std::optional<int> channel,
          int64_t start);

  void push(const AudioBlock& block);
  void end();
  // How much audio has arrived, in samples, up to the end of the time range.
  int64_t received() const { return received_; }

  // The next window, if enough audio has arrived.
  const AudioWindow* peek();
  // With condition_on_previous_text, a window waits for the previous window's text.
  bool can_start() const;
  // Starts decoding the window that `peek` returned.
  void start_window(LanguageVotes& votes, Call& call);
  void skip_window() { next_.reset(); }

  const std::deque<std::unique_ptr<WindowJob>>& jobs() const { return jobs_; }
  // Appends the segments that have become final, in order.
  void collect(std::vector<Segment>& segments, Summary& summary);
  double seconds_done() const;
  bool done() const { return splitter_.exhausted() && !next_ && jobs_.empty(); }

 private:
  void forward();
  void extend_context(std::span<const TokenSegment> token_segments);

  const WindowDecoder& decoder_;
  const Settings& settings_;
  std::optional<int> channel_;
  Conditioner conditioner_;
  std::vector<float> conditioned_;
  int64_t received_;
  bool started_ = false;
  WindowSplitter splitter_;
  std::optional<AudioWindow> next_;
  std::deque<std::unique_ptr<WindowJob>> jobs_;
  std::vector<int> context_;
  // The last window's segments, held back while the next window may still overlap them.
  std::vector<TokenSegment> held_;
  TimeSpan held_overlap_{};
  SegmentWriter writer_;
};

}  // namespace harken
