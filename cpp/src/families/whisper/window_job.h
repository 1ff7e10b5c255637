#pragma once

#include <memory>
#include <vector>

#include "audio/window_splitter.h"
#include "engine/call.h"
#include "families/whisper/window_decoder.h"

namespace harken {

struct WindowResult {
  std::vector<TokenSegment> segments;
  std::vector<DroppedRange> dropped;
  std::vector<TimeSpan> cut_short;
};

// Decodes one window, with as many searches as the guards require. It starts with the whole window
// as one piece. A piece that fails is split or retried, and speech that the decoder skipped becomes
// a piece of its own.
class WindowJob {
 public:
  // Encodes the window.
  WindowJob(const WindowDecoder& decoder, AudioWindow window, Call& call);

  // For detecting the language, before `start`.
  const std::shared_ptr<const EncodedAudio>& audio() const { return audio_; }
  // Like `audio`, but encoded without the silence cache. The piece is then decoded from this.
  const std::shared_ptr<const EncodedAudio>& audio_without_silence_cache(Call& call);
  void start(const Language& language, std::vector<int> context);

  // The search under way, or null when the job is done.
  Search* search() const { return search_.get(); }
  // Takes the finished search's result, and starts the next search if one is needed.
  void advance(Call& call);
  // Runs all the remaining searches.
  void finish(Call& call);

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

  AudioSpan piece_audio() const { return window_.span().part(piece_.first, piece_.end); }
  SearchRequest request() const;
  void encode(bool silence_cache, Call& call);
  bool retry(Fault fault, Call& call);
  bool split();
  void accept(const Attempt& attempt);
  void queue_skipped_speech(TimeSpan gap, double min_speech);
  void next_piece(Call& call);

  const WindowDecoder& decoder_;
  AudioWindow window_;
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
