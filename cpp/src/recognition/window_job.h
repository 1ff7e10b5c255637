#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "audio/audio_window.h"
#include "engine/call.h"
#include "recognition/recognizer.h"

namespace harken {

// A warning about the text of some audio.
struct TextWarning {
  TimeSpan time;
  std::string predicate;  // such as "was cut at the token limit"

  std::string message() const;
};

struct WindowResult {
  std::vector<TokenSegment> segments;
  std::vector<DroppedRange> dropped;
  std::vector<TextWarning> warnings;
  // Of the call's languages, as the first search heard them. Empty if it does not tell.
  std::vector<float> language_probabilities;
};

// Decodes one window, with as many searches as the guards require. It starts with the whole window
// as one section. A section that fails is split or retried, and speech that lies under no word
// becomes a section of its own. So all sure speech ends up either written or reported as dropped.
class WindowJob {
 public:
  // Encodes the window. If it is a `gap` in other text, it is decoded as such.
  WindowJob(const Recognizer& recognizer, AudioWindow window, Call& call,
            std::optional<Gap> gap = {});

  // The probability of each of the call's languages. Before `start`.
  std::vector<float> score_languages(Call& call) { return decoding_->score_languages(call); }
  // Before `start` too.
  Task* language_task() { return decoding_->language_task(); }
  std::unique_ptr<Forcing> open_forcing() const { return decoding_->open_forcing(); }
  void start(const Language& language, std::vector<int> context, Expectation expected);

  // The search under way, or null before `start` and when the job is done.
  Task* task() const { return decoding_ ? decoding_->task() : nullptr; }
  bool done() const { return !decoding_; }
  // Takes the finished search's result, and starts the next search if one is needed.
  void advance(Call& call);
  // Runs all the remaining searches.
  void finish(Call& call);

  TimeSpan time() const { return time_; }
  TimeSpan overlap() const { return overlap_; }
  bool is_continued() const { return window_.is_continued; }
  WindowResult& result() { return result_; }

 private:
  struct Section {
    int first = 0;  // in voice-activity frames of the window
    int end = 0;
    int depth = 0;  // how many sections it descends from
    const Language* language = nullptr;
    bool prompted = true;
    std::optional<Gap> gap;  // if it is speech that an earlier section left out
    std::string model;       // that wrote the section
  };

  AudioSpan section_audio() const { return window_.span().part(section_.first, section_.end); }
  void start_section();
  bool is_guess(const WindowScores& scores) const;
  bool split();
  void accept(DecodedText decoded);
  void queue(Gap gap);
  void drop(TimeSpan time, const std::string& reason, const char* option);
  void next_section(Call& call);
  void assemble_result();

  const Recognizer& recognizer_;
  AudioWindow window_;
  TimeSpan time_;
  TimeSpan overlap_;
  const Language* language_ = nullptr;
  std::vector<int> context_;
  Expectation expected_ = Expectation::noise;

  Section section_;
  std::vector<Section> pending_;
  std::unique_ptr<Decoding> decoding_;
  WindowResult result_;
};

}  // namespace harken
