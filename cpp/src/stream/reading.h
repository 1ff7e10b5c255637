#pragma once

#include <memory>
#include <span>
#include <vector>

#include "decode/search.h"
#include "stream/agreement.h"
#include "stream/live_audio.h"
#include "transcribe/guards.h"

namespace harken {

// What one pass made of a stream's audio.
struct Reading {
  std::vector<LiveWord> confirmed;  // as they were given, with fresh times
  std::vector<LiveWord> tentative;
  Provenance scores;
  Fault fault = Fault::none;
};

struct ReadingRequest {
  const LiveAudio& audio;
  int frames;            // of it that were encoded
  SpeechMap new_speech;  // since the last utterance
  std::shared_ptr<const EncodedAudio> encoded;
  const Language& language;
  std::span<const int> context;
  // The decoder is made to start with these, so it can neither change nor repeat them.
  std::span<const LiveWord> confirmed;
  // The last pass's, as a draft.
  std::span<const LiveWord> tentative;
  bool is_last;  // of the utterance
};

// Decodes greedily and without timestamps; words get their times from attention.
class Reader {
 public:
  Reader(Model& model, const Settings& settings);

  Reading read(const ReadingRequest& request, Call& call);
  // With all of a file's guards, for what `read` failed on. Adds to `dropped`.
  Reading read_carefully(Window window, const Language& language,
                         std::vector<DroppedRange>& dropped, Call& call);

 private:
  std::unique_ptr<Search> start(const ReadingRequest& request);
  void sort_tokens(const ReadingRequest& request, const Hypothesis& hypothesis,
                   Reading& reading) const;

  Model& model_;
  const Settings& settings_;
  LogitRules rules_;
  Stepper stepper_;
};

}  // namespace harken
