#pragma once

// The interface between what all model families share, and what belongs to one. A family turns
// audio into timed tokens. Cutting the audio up, accounting for its speech, and confirming a
// stream's words are the same for all.

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "audio/audio_span.h"
#include "engine/call.h"
#include "recognition/coverage.h"
#include "recognition/forcing.h"
#include "recognition/settings.h"

namespace harken {

// Whether a brief sound is likelier to be a word than not, from what is known of its recording.
enum class Expectation { noise, speech };

enum class Fault { none, no_speech, repetition, token_limit, improbable, nonsense };

// Why another model might do better with a text.
struct Doubt {
  bool is_unsure = false;
  bool is_nonsense = false;  // so unsure that most of its words are wrong
  bool is_unfit = false;     // heard well, but not written as the caller wants it
  std::string warning;       // for the caller, if no other model takes over; may be empty

  explicit operator bool() const { return is_unsure || is_unfit; }
};

// What a family makes of the text of one search.
struct Verdict {
  Fault fault = Fault::none;
  WindowScores scores;
  // Of the call's languages, as the search heard them. Empty if it does not tell.
  std::vector<float> language_probabilities;
  Doubt doubt;
  bool is_provisional = false;  // so that a stream waits for more audio before it confirms any
};

// A text, and the speech that it leaves out.
struct DecodedText {
  std::vector<TokenSegment> segments;
  std::vector<Gap> gaps;
  std::optional<TimeSpan> cut_short;  // a segment that ended at the token limit
};

struct DecodingRequest {
  const Language* language = nullptr;
  std::span<const int> context;  // the text before the audio; it must outlive the decoding
  Expectation expected = Expectation::noise;
  bool starts_recording = false;
  std::string model;                  // of the text round a gap
  bool keeps_language = false;        // even if the search hears another
  std::span<const TimedToken> draft;  // the likely text; it must outlive the decoding
};

// One encoded section of a recording on its way to text, through as many searches as its family
// wants. WindowJob drives it: `start`, then `judge` whenever the task is done, and last `read`.
class Decoding {
 public:
  virtual ~Decoding() = default;

  // The probability of each of the call's languages, of which there are several. Before `start`.
  virtual std::vector<float> score_languages(Call& /*call*/) { return {}; }
  // A search that those need, if any. It may be run beforehand, in a batch with others.
  virtual Task* language_task() { return nullptr; }
  // About the text from which those came, if they did.
  virtual Doubt doubt() const { return {}; }

  // It shares the encoding, and may outlive the decoding, but not the audio. Null unless the
  // manifest has `forces_text`.
  virtual std::unique_ptr<Forcing> open_forcing() const { return nullptr; }

  virtual void start(const DecodingRequest& request) = 0;
  // The request as it stands, since a family may change the language or give up the context.
  virtual const DecodingRequest& request() const = 0;
  // The search under way, or null before `start`.
  virtual Task* task() = 0;
  // Returns nullopt if it needs another search to decide, which it has then started.
  virtual std::optional<Verdict> judge(Call& call) = 0;
  // Starts a search that may avoid the last verdict's fault. False if none is left to try.
  virtual bool retry(Call& /*call*/) { return false; }
  // The best text of all the searches, or nullopt if none is credible.
  virtual std::optional<DecodedText> read() = 0;
};

struct LiveRequest {
  AudioSpan audio;
  AudioSpan new_audio;  // its part since the last utterance
  const Language& language;
  std::span<const int> context;
  std::span<const TimedToken> prefix;  // what the text must start with
  std::span<const TimedToken> draft;   // what is likely to follow
  bool is_last;                        // of the utterance, so that no more audio will come
  Expectation expected;
};

// A stream's passes over audio that grows. It keeps what a pass can leave to the next.
class LiveDecoding {
 public:
  virtual ~LiveDecoding() = default;

  // Starts a pass. It may keep the encoding of frames that the last pass had too.
  // `is_last` is as in the request that follows.
  virtual void encode(const AudioSpan& audio, bool is_last, Call& call) = 0;
  // Says that the next pass goes on from none of the text so far.
  virtual void forget() {}
  // As in Decoding, for the audio that was just encoded.
  virtual std::vector<float> score_languages(Call& /*call*/) { return {}; }
  virtual Doubt doubt() const { return {}; }
  // One greedy search. Its text, with the prefix, is at most one segment, and has word times.
  virtual std::pair<Verdict, DecodedText> decode(const LiveRequest& request, Call& call) = 0;
  // The seconds of audio that must follow a word, however probable, before it is confirmed.
  virtual double confirmation_wait() const { return kWord; }
  // Whether an utterance is heard better with the audio of the last one before it.
  virtual bool hears_across_pauses() const { return true; }
  // The longest prefix that leaves room for new text.
  virtual size_t max_prefix_tokens() const { return SIZE_MAX; }
};

// A model, set up for one call's options. It refuses, or warns of, those that it cannot honour.
class Recognizer {
 public:
  virtual ~Recognizer() = default;

  Model& model() const { return model_; }
  const std::string& name() const { return model_.bundle().manifest().name; }
  Engine& engine() const { return model_.engine(); }
  Network& voice_activity() const { return model_.voice_activity(); }
  const Tokenizer& tokenizer() const { return model_.bundle().tokenizer(); }
  const Settings& settings() const { return settings_; }
  const Options& options() const { return settings_.options; }

  // Not while a decoding is under way.
  virtual void set_hotwords(const std::vector<std::string>& terms) {
    settings_.set_hotwords(model_, terms);
  }

  // Whether it can spell one of the call's languages properly.
  virtual bool writes(const Language& /*language*/) const { return true; }

  // For up to 30 s of audio. That and the call must outlive the result. A gap is speech that other
  // text skipped.
  virtual std::unique_ptr<Decoding> encode(const AudioSpan& audio, bool is_gap,
                                           Call& call) const = 0;
  virtual std::unique_ptr<LiveDecoding> open_live() const = 0;

 protected:
  Recognizer(Model& model, Options options) : model_(model), settings_(model, std::move(options)) {}

  Model& model_;
  Settings settings_;
};

}  // namespace harken
