#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "audio/conditioner.h"
#include "audio/envelope.h"
#include "audio/window_packer.h"
#include "audio/window_splitter.h"
#include "jobs/file/dictated_segments.h"
#include "recognition/language_tracker.h"
#include "recognition/segments.h"
#include "recognition/window_job.h"
#include "speakers/diarizer.h"

namespace harken {

// Transcribes one mono stream of a recording (one of its channels, or their mix), from audio blocks
// to ordered segments.
class Channel {
 public:
  // `start` is the sample, on the recording's clock, at which its first block begins.
  Channel(const Recognizer& recognizer, LanguageTracker& language, std::optional<int> channel,
          int64_t start);

  // It is given the audio too, with the pauses that the windows leave out.
  void share_audio_with(Diarizer& diarizer) { diarizer_ = &diarizer; }
  void push(const AudioBlock& block);
  void end();
  // Empty unless each channel is a speaker.
  const Envelope& envelope() const { return envelope_; }
  // How much audio has arrived, in samples, up to the end of the time range.
  int64_t received() const { return received_; }

  // The next window, if enough audio has arrived.
  const AudioWindow* peek();
  // With condition_on_previous_text, a window waits for the previous window's text.
  bool can_open() const;
  // Encodes the window that `peek` returned. It must then vote on the language.
  void open_window(Call& call);
  WindowJob* voter() const { return awaits_vote_ ? windows_.back().job.get() : nullptr; }
  void vote(Call& call);
  void skip_window() { next_.reset(); }
  // Starts decoding the open windows that need not wait, and returns whether there were any. An
  // early window waits for later ones to show the language, and whether anyone speaks, unless the
  // recording `has_ended`.
  bool start_windows(bool has_ended);
  bool is_lone_reply() const;
  bool has_opened_all() const { return splitter_.exhausted() && packer_.empty() && !next_; }

  void list_running(std::vector<WindowJob*>& jobs) const;
  // Appends the segments that have become final, in order.
  void collect(std::vector<Segment>& segments, Summary& summary);
  double seconds_done() const;
  bool done() const { return has_opened_all() && windows_.empty(); }

 private:
  struct OpenWindow {
    std::unique_ptr<WindowJob> job;
    double speech_seconds;
    bool voted = false;
    const Language* own_language = nullptr;  // with `multilingual`
    // Null while the window waits.
    const Language* language = nullptr;
    Expectation expected = Expectation::noise;
  };

  void forward();
  void release(size_t count, std::vector<Segment>& segments);
  void report_warning(Summary& summary);
  void extend_context(std::span<const TokenSegment> token_segments);

  const Recognizer& recognizer_;
  const Settings& settings_;
  LanguageTracker& language_;
  std::optional<int> channel_;
  Conditioner conditioner_;
  std::vector<float> conditioned_;
  Diarizer* diarizer_ = nullptr;
  Envelope envelope_;
  int64_t received_;
  bool started_ = false;
  bool awaits_vote_ = false;
  bool heard_speech_ = false;
  WindowSplitter splitter_;
  WindowPacker packer_;
  std::optional<AudioWindow> next_;
  std::deque<OpenWindow> windows_;
  std::vector<int> context_;
  // The last window's segments, held back while the next window may still change them.
  std::vector<TokenSegment> held_;
  TimeSpan held_overlap_{};
  std::optional<TextWarning> warning_;  // which the next window may extend
  std::optional<DictatedSegments> dictated_;
  SegmentWriter writer_;
};

}  // namespace harken
