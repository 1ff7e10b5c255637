#pragma once

#include <memory>
#include <span>
#include <vector>

#include "audio/audio_span.h"
#include "decode/search.h"
#include "families/whisper/noise.h"
#include "families/whisper/settings.h"
#include "transcript/coverage.h"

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
  // For a stream: tokens that the text must start with, tokens that are likely to follow them, and
  // whether more audio is to come.
  std::span<const TimedToken> prefix;
  std::span<const TimedToken> expected;
  bool is_partial = false;
};

// A hypothesis's text, and the speech that it leaves out.
struct Reading {
  std::vector<TokenSegment> segments;
  std::vector<Gap> gaps;
};

// The steps in decoding a window that files and streams share: setting up a search, judging its
// text, and timing its words. WindowJob adds the recovery.
class WindowDecoder {
 public:
  WindowDecoder(Model& model, Options options)
      : engine_(model.engine()),
        voice_activity_(model.voice_activity()),
        settings_(model, std::move(options)) {}

  Engine& engine() const { return engine_; }
  const Tokenizer& tokenizer() const { return engine_.bundle().tokenizer(); }
  const Settings& settings() const { return settings_; }
  const Options& options() const { return settings_.options; }

  std::unique_ptr<Search> start(const SearchRequest& request) const;
  // The best hypothesis of a finished search, with its scores.
  Attempt result_of(const Search& search, const SearchRequest& request) const;
  // `audio` is what the text should account for.
  Fault judge(const Attempt& attempt, const AudioSpan& audio, Expectation expected) const;

  // Whether the audio ends in mid-speech, so that Whisper may invent the rest of the sentence.
  // Detecting an invented ending needs word times.
  bool may_invent_ending(const AudioSpan& audio) const;
  // The segments' tokens have aligned times if the request asked for word times.
  Reading read(const Hypothesis& hypothesis, const SearchRequest& request) const;

 private:
  Engine& engine_;
  Network& voice_activity_;
  Settings settings_;
};

}  // namespace harken
