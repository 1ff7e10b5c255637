#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "audio/audio_window.h"
#include "engine/call.h"
#include "families/whisper/window_decoder.h"

namespace harken {

struct WindowResult {
  std::vector<TokenSegment> segments;
  std::vector<DroppedRange> dropped;
  std::vector<TimeSpan> cut_short;
  // Of the call's languages, as the first search heard them. Empty if they cannot be trusted.
  std::vector<float> language_probabilities;
};

// Decodes one window, with as many searches as the guards require. It starts with the whole window
// as one piece. A piece that fails is split or retried, and speech that lies under no word becomes
// a piece of its own. So all sure speech ends up either written or reported as dropped.
class WindowJob {
 public:
  // Encodes the window. If it is a `gap` in other text, it is decoded as such.
  WindowJob(const WindowDecoder& decoder, AudioWindow window, Call& call,
            std::optional<Gap> gap = {});

  // For detecting the language, before `start`.
  const std::shared_ptr<const EncodedAudio>& audio() const { return audio_; }
  // Like `audio`, but encoded without the silence cache. The piece is then decoded from this.
  const std::shared_ptr<const EncodedAudio>& audio_without_silence_cache(Call& call);
  void start(const Language& language, std::vector<int> context, Expectation expected);

  // The search under way, or null before `start` and when the job is done.
  Search* search() const { return search_.get(); }
  bool done() const { return !audio_; }
  // Takes the finished search's result, and starts the next search if one is needed.
  void advance(Call& call);
  // Runs all the remaining searches.
  void finish(Call& call);

  TimeSpan time() const { return time_; }
  TimeSpan overlap() const { return overlap_; }
  bool is_continued() const { return window_.is_continued; }
  WindowResult& result() { return result_; }

 private:
  struct Piece {
    int first = 0;  // in voice-activity frames of the window
    int end = 0;
    int depth = 0;  // how many pieces it descends from
    const Language* language = nullptr;
    bool prompted = true;
    std::optional<Gap> gap;  // if it is speech that an earlier piece left out
  };

  // A piece's text in its first language, while it is decoded in another.
  struct FirstReading {
    Piece piece;
    Attempt attempt;
  };

  AudioSpan piece_audio() const { return window_.span().part(piece_.first, piece_.end); }
  double piece_speech() const;
  bool has_prompt() const;
  SearchRequest request() const;
  void encode_piece(Call& call);
  bool is_guess(const Attempt& attempt) const;
  bool try_other_language(Attempt& attempt);
  bool retry(Fault fault, Call& call);
  bool split();
  void accept(Attempt attempt);
  void queue(Gap gap);
  void drop(TimeSpan time, const char* reason, const char* option);
  void next_piece(Call& call);
  void assemble_result();

  const WindowDecoder& decoder_;
  AudioWindow window_;
  TimeSpan time_;
  TimeSpan overlap_;
  const Language* language_ = nullptr;
  std::vector<int> context_;
  Expectation expected_ = Expectation::noise;

  Piece piece_;
  std::vector<Piece> pending_;
  std::shared_ptr<const EncodedAudio> audio_;
  std::unique_ptr<Search> search_;
  std::vector<Attempt> attempts_;
  size_t temperature_index_ = 0;
  bool language_checked_ = false;
  std::optional<FirstReading> first_reading_;
  WindowResult result_;
};

}  // namespace harken
