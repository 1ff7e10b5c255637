#pragma once

#include <memory>
#include <vector>

#include "decode/search.h"
#include "transcribe/guards.h"
#include "transcribe/passage.h"
#include "transcribe/planner.h"
#include "transcribe/settings.h"

namespace harken {

// A piece that greedy decoding got through cleanly, with its encoder states and each token's
// alignment and hidden state: what a drafter is trained on.
struct Example {
  std::shared_ptr<const EncodedAudio> audio;
  Hypothesis hypothesis;
  std::string language;
};

struct WindowResult {
  std::vector<Example> examples;
  std::vector<Passage> passages;
  std::vector<DroppedRange> dropped;
  std::vector<TimeSpan> cut_short;
};

// Gets one window's text, through as many searches as the guards ask for. It starts with the whole
// window as one piece. A piece that fails is split or tried again, and speech that the decoder
// passed over becomes a piece of its own.
class WindowJob {
 public:
  // Encodes the window.
  WindowJob(Model& model, const Settings& settings, Window window, Call& call);

  // For detecting the language, before `start`.
  const std::shared_ptr<const EncodedAudio>& audio() const { return audio_; }
  // The same without the silence cache. The piece is then decoded from this.
  const std::shared_ptr<const EncodedAudio>& exact_audio(Call& call);
  void start(const Language& language, std::vector<int> context);

  // The search under way, or null when the job is done.
  Search* search() const { return search_.get(); }
  // Takes the finished search's result, and starts the next search if one is needed.
  void advance(Call& call);

  TimeSpan time() const { return time_; }
  TimeSpan overlap() const { return overlap_; }
  WindowResult& result() { return result_; }

 private:
  // In voice-activity frames of the window.
  struct Piece {
    int first = 0;
    int end = 0;
    int depth = 0;  // how many pieces it descends from
  };

  std::span<const float> samples() const;
  std::span<const float> speech() const;
  TimeSpan piece_time() const;
  bool ends_in_speech() const;
  Fault judge(const Attempt& attempt) const;
  bool needs_alignment() const { return settings_.word_times || ends_in_speech(); }

  void start_search();
  bool retry(Fault fault, Call& call);
  bool split();
  void accept(const Attempt& attempt);
  void queue_unwritten(TimeSpan gap, double min_speech);
  void next_piece(Call& call);

  Model& model_;
  const Settings& settings_;
  Window window_;
  TimeSpan time_;
  TimeSpan overlap_;
  Language language_;
  std::vector<int> context_;

  Piece piece_;
  std::vector<Piece> pending_;
  std::shared_ptr<const EncodedAudio> audio_;
  std::unique_ptr<Search> search_;
  std::vector<Attempt> attempts_;
  size_t temperature_index_ = 0;
  bool prompted_ = true;
  WindowResult result_;
};

}  // namespace harken
