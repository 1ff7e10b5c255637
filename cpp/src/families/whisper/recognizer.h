#pragma once

#include <memory>
#include <span>
#include <vector>

#include "families/whisper/decode/search.h"
#include "families/whisper/drafters/drafting.h"
#include "families/whisper/guards.h"
#include "families/whisper/prompt.h"
#include "recognition/recognizer.h"

namespace harken {

// What one search is to decode. Everything that it refers to must outlive the search.
struct SearchRequest {
  AudioSpan audio;
  std::shared_ptr<const EncodedAudio> encoded;
  const Language& language;
  std::span<const int> context;  // the text before the audio
  bool timestamps = false;
  bool word_times = false;
  size_t temperature_index = 0;
  bool starts_recording = false;
  // Tokens that a stream's text must start with, tokens that are likely to follow any such, and
  // whether more audio is to come.
  std::span<const TimedToken> prefix;
  std::span<const TimedToken> expected;
  bool is_partial = false;
};

// Besides the Recognizer's own calls, it has the steps that Whisper's files and streams share:
// setting up a search, judging its text, and timing its words.
class WhisperRecognizer final : public Recognizer {
 public:
  WhisperRecognizer(WhisperModel& model, Options options);

  std::unique_ptr<Decoding> encode(const AudioSpan& audio, bool is_gap, Call& call) const override;
  std::unique_ptr<LiveDecoding> open_live() const override;

  const WhisperBundle& bundle() const { return whisper_bundle(engine()); }
  EncodeOptions encoding() const { return {.keep_states = drafting_.needs_states()}; }
  Prompt prompt_for(const SearchRequest& request) const;
  std::unique_ptr<Search> start(const SearchRequest& request) const;
  // The best hypothesis of a finished search, with its scores.
  Attempt result_of(const Search& search, const SearchRequest& request) const;
  // `audio` is what the text should account for.
  Fault judge(const Attempt& attempt, const AudioSpan& audio, Expectation expected) const;

  // The probabilities of the call's languages, with a close call between English and another
  // decided by their texts.
  std::vector<float> allow_for_accent(std::vector<float> probabilities, const AudioSpan& audio,
                                      const std::shared_ptr<const EncodedAudio>& encoded,
                                      Call& call) const;

  // Whether the audio ends in mid-speech, so that Whisper may invent the rest of the sentence.
  // Detecting an invented ending needs word times.
  bool may_invent_ending(const AudioSpan& audio) const;
  // The segments' tokens have aligned times if the request asked for word times.
  DecodedText read(const Attempt& attempt, const SearchRequest& request) const;

 private:
  std::vector<int> suppressed_;
  Drafting drafting_;
};

}  // namespace harken
