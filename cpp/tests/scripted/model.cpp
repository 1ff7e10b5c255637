#include "model.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "audio/audio_window.h"
#include "recognition/continuation.h"
#include "recognition/noise.h"
#include "speech.h"

namespace harken::scripted {
namespace {

class NoBackend final : public Backend {
  const Capabilities& capabilities() const override { return capabilities_; }
  std::shared_ptr<const EncodedAudio> encode(const MelWindow& /*mel*/,
                                             const EncodeOptions& /*options*/,
                                             const YieldPoint& /*yield*/) override {
    return nullptr;
  }
  std::unique_ptr<Slot> open_slot(std::shared_ptr<const EncodedAudio> /*audio*/) override {
    return nullptr;
  }
  void step(std::span<const StepRow> /*rows*/, StepOutput /*output*/,
            const YieldPoint& /*yield*/) override {}

  Capabilities capabilities_;
};

class OneStep final : public Task, EncodedAudio {
 public:
  explicit OneStep(Engine& engine) : engine_(engine) {}

 private:
  Engine& engine() const override { return engine_; }
  const EncodedAudio& audio() const override { return *this; }
  int frames() const override { return 0; }
  std::span<const float> states() const override { return {}; }
  bool started() const override { return done_; }
  bool done() const override { return done_; }
  void add_rows(std::vector<StepRow>& rows) override { rows.emplace_back(); }
  void advance(StepOutput /*output*/) override { done_ = true; }

  Engine& engine_;
  bool done_ = false;
};

// Each language's share of the sounds.
std::vector<float> languages_in(const AudioSpan& audio, const Settings& settings) {
  const std::vector<Sound> sounds = listen(audio);
  std::vector<float> shares;
  for (const Language& language : settings.languages) {
    const auto count = std::ranges::count_if(sounds, [&](const Sound& sound) {
      if (sound.has('%')) return language.code == "fr" || language.code == sound.language;
      return language.code == sound.language;
    });
    // French wins the tie, narrowly.
    shares.push_back(static_cast<float>(count) * (language.code == "fr" ? 1.1F : 1) + 1e-3F);
  }
  const float total = std::reduce(shares.begin(), shares.end());
  for (float& share : shares) share /= total;
  return shares;
}

// A model doubts audio that has a language which it lacks, or a word that is marked so.
Doubt doubt_about(const AudioSpan& audio, const Recognizer& recognizer) {
  const std::vector<Language>& known = recognizer.model().bundle().manifest().languages;
  Doubt doubt;
  for (const Sound& sound : listen(audio)) {
    if (std::ranges::count(known, sound.language, &Language::code) == 0) {
      doubt = {.is_unsure = true, .is_nonsense = true, .warning = "it lacks the language"};
    }
    doubt.is_unsure |= sound.has('^');
  }
  return doubt;
}

struct Search {
  AudioSpan audio;
  AudioSpan judged;  // its part that the text should account for
  const Language& language;
  Expectation expected;
  bool skips;  // the words that are marked so
  std::span<const TimedToken> prefix;
};

// A word in the wrong language comes out with an x before it, and so does a last word that is cut
// in half.
std::pair<Verdict, DecodedText> decode(const Recognizer& recognizer, const Search& search) {
  const Tokenizer& tokenizer = recognizer.tokenizer();
  TokenSegment text{.scores = {.seek = search.audio.start,
                               .language = search.language.code,
                               .model = recognizer.name()}};
  bool loops = false;
  bool sounds_empty = true;
  const bool is_long = search.audio.frames() > voice_frames(8);
  for (const Sound& sound : listen(search.audio)) {
    const bool is_cut = 2 * sound.frames <= kWordFrames && !sound.has('~');
    const bool is_last = sound.time.end == search.audio.time().end;
    const bool is_new = sound.time.end > search.judged.time().start;
    loops |= is_new && (sound.has('!') || (sound.has('*') && is_long));
    sounds_empty &= sound.has('~') || !is_new;
    const bool is_left_out =
        sound.has('#') || (sound.has('-') && search.skips) || (sound.has('=') && is_long);
    if (is_left_out || (is_cut && !is_last)) continue;
    const bool is_wrong = is_cut || sound.language != search.language.code;
    const float logprob = sound.has('?') || sound.has('~') ? -1.5F : -0.01F;
    const double start = sound.time.start;
    for (const int id : tokenizer.encode((is_wrong ? " x" : " ") + sound.word)) {
      text.tokens.push_back({id, logprob, {start, start}});
    }
    text.tokens.back().time.end = sound.time.end;
  }
  for (const TimedToken& token : text.tokens) {
    text.scores.avg_logprob += token.logprob / static_cast<double>(text.tokens.size());
  }
  const DoubtedText doubts{text.tokens, sounds_empty, loops || text.scores.avg_logprob < -1};
  const Fault fault = is_noise(recognizer, doubts, search.judged, search.expected)
                          ? Fault::no_speech
                      : loops ? Fault::repetition
                              : Fault::none;

  text.tokens = continue_prefix(tokenizer, search.prefix, text.tokens);
  std::vector<TimeSpan> heard(text.tokens.size());
  std::ranges::transform(text.tokens, heard.begin(), &TimedToken::time);
  DecodedText decoded{.gaps = find_gaps(tokenizer, token_ids(text.tokens), heard, search.audio)};
  if (!heard.empty()) {
    text.time = {heard.front().start, heard.back().end};
    decoded.segments = {text};
  }
  const Doubt doubt = doubt_about(search.judged, recognizer);
  return {{doubt.is_nonsense ? Fault::nonsense : fault, text.scores,
           languages_in(search.audio, recognizer.settings()), doubt},
          decoded};
}

class ScriptedDecoding final : public Decoding {
 public:
  ScriptedDecoding(const Recognizer& recognizer, const AudioSpan& audio, bool is_gap)
      : recognizer_(recognizer), audio_(audio), is_gap_(is_gap), task_(recognizer.engine()) {}

  std::vector<float> score_languages(Call& /*call*/) override {
    return languages_in(audio_, recognizer_.settings());
  }
  Doubt doubt() const override { return doubt_about(audio_, recognizer_); }
  void start(const DecodingRequest& request) override { request_ = request; }
  const DecodingRequest& request() const override { return request_; }
  Task* task() override { return request_.language ? &task_ : nullptr; }
  std::optional<Verdict> judge(Call& /*call*/) override {
    const bool skips = !is_gap_ && std::ranges::count(listen(audio_), "", &Sound::marks) > 0;
    auto [verdict, decoded] =
        decode(recognizer_, {audio_, audio_, *request_.language, request_.expected, skips});
    if (verdict.fault == Fault::none) decoded_ = std::move(decoded);
    return verdict;
  }
  std::optional<DecodedText> read() override { return decoded_; }

 private:
  const Recognizer& recognizer_;
  AudioSpan audio_;
  bool is_gap_;
  DecodingRequest request_;
  OneStep task_;
  std::optional<DecodedText> decoded_;
};

class ScriptedLiveDecoding final : public LiveDecoding {
 public:
  explicit ScriptedLiveDecoding(const Recognizer& recognizer) : recognizer_(recognizer) {}

  void encode(const AudioSpan& audio, bool /*is_last*/, Call& /*call*/) override { audio_ = audio; }
  std::vector<float> score_languages(Call& /*call*/) override {
    return languages_in(audio_, recognizer_.settings());
  }
  Doubt doubt() const override { return doubt_about(audio_, recognizer_); }
  std::pair<Verdict, DecodedText> decode(const LiveRequest& request, Call& /*call*/) override {
    return scripted::decode(recognizer_, {request.audio, request.new_audio, request.language,
                                          request.expected, true, request.prefix});
  }

 private:
  const Recognizer& recognizer_;
  AudioSpan audio_;
};

class ScriptedRecognizer final : public Recognizer {
 public:
  ScriptedRecognizer(Model& model, Options options) : Recognizer(model, std::move(options)) {}

  std::unique_ptr<Decoding> encode(const AudioSpan& audio, bool is_gap,
                                   Call& /*call*/) const override {
    if (std::ssize(audio.samples) > to_samples(kWindowSeconds))
      throw std::length_error("over a window");
    return std::make_unique<ScriptedDecoding>(*this, audio, is_gap);
  }
  std::unique_ptr<LiveDecoding> open_live() const override {
    return std::make_unique<ScriptedLiveDecoding>(*this);
  }
};

class ScriptedModel final : public Model {
 public:
  ScriptedModel(const std::filesystem::path& folder, Manifest manifest, LoadSettings settings)
      : Model(
            std::make_unique<Bundle>(folder, std::move(manifest)), std::move(settings),
            [](const Bundle&, const LoadSettings&, Profiler&) -> std::unique_ptr<Backend> {
              return std::make_unique<NoBackend>();
            },
            std::make_unique<Detector>()) {}

  std::unique_ptr<Recognizer> open_recognizer(Options options) override {
    return std::make_unique<ScriptedRecognizer>(*this, std::move(options));
  }
};

}  // namespace

Family family() {
  return family_of<ScriptedModel>("scripted", [](const nlohmann::json& json, Manifest& manifest) {
    for (const nlohmann::json& code : json.at("languages")) manifest.languages.push_back({code});
    manifest.detects_language = true;
  });
}

}  // namespace harken::scripted
