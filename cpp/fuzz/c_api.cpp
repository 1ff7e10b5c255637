// Each input is a sequence of C API calls on the model tiny. Any call may fail, but only in the
// documented ways.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "fuzz.h"
#include "harken/harken.h"
#include "text/unicode.h"

namespace {

using harken::testing::fixture;

// clang-format off
constexpr std::array kNames{
    "language", "languages", "multilingual", "task", "temperature", "beam_size", "best_of",
    "patience", "length_penalty", "seed", "initial_prompt", "hotwords",
    "condition_on_previous_text", "suppress_tokens", "without_timestamps", "max_new_tokens",
    "compression_ratio_threshold", "logprob_threshold", "no_speech_threshold",
    "compression_ratio_hallucination_threshold", "vad_filter", "word_timestamps", "speakers",
    "draft_text", "batch_size", "start", "end", "urgent", "update_interval", "end_silence",
    "max_backlog", "max_line_width", "max_line_count", "max_duration", "threads", "verify",
    "subtitle_style", "min_duration", "max_reading_speed", "min_gap", "unknown"};
constexpr std::array kValues{
    "true", "false", "null", "0", "1", "2", "4", "-1", "0.2", "0.5", "1e30", "18446744073709551615",
    "[]", "[1,2]", "[0,1]", "{}", "\"en\"", "\"zh\"", "[\"en\",\"de\"]", "\"translate\"",
    "\"channels\"", "\"broadcast\"", "\"Thank you.\""};
// clang-format on
constexpr std::array kRates{16000, 16000, 16000, 8000, 44100, 1000, 768000, 0, -1, INT32_MAX};
constexpr std::array kChannels{1, 1, 1, 1, 2, 3, 64, 65, 0, -1};
constexpr std::array kOddSamples{std::numeric_limits<float>::quiet_NaN(),
                                 std::numeric_limits<float>::infinity(), 32767.0F, 8.0F, 1e-40F};

template <class T, size_t kCount>
T pick(Input& input, const std::array<T, kCount>& choices) {
  return choices[input.byte() % kCount];
}

void check_text(const char* text) { expect(harken::valid_utf8(text) == text, "text is UTF-8"); }

bool succeeded(HarkenError* error) {
  if (error == nullptr) return true;
  const char* message = harken_error_message(error);
  check_text(message);
  expect(*message != '\0', "an error has a message");
  const HarkenErrorKind kind = harken_error_kind(error);
  expect(kind != HARKEN_ERROR_RUNTIME && kind != HARKEN_OK, message);
  harken_error_free(error);
  return false;
}

void check_segments(std::span<const HarkenSegment* const> segments, double duration) {
  for (const HarkenSegment* segment : segments) {
    check_text(segment->text);
    expect(0 <= segment->start && segment->start <= segment->end && segment->end <= duration,
           "a segment lies within the audio");
    std::string joined;
    for (const HarkenWord* word : std::span(segment->words, segment->word_count)) {
      joined += word->text;
    }
    expect(segment->word_count == 0 || joined == segment->text, "words join into their segment");
  }
}

HarkenModel* tiny() {
  static HarkenModel* const model = [] {
    HarkenOptions* options = nullptr;
    HarkenModel* loaded = nullptr;
    expect(!harken_load_runtime(fixture("onnxruntime").c_str()) &&
               !harken_options_create(&options) && !harken_options_set_int(options, "threads", 1) &&
               !harken_options_set_bool(options, "verify", false) &&
               !harken_options_set_string(options, "drafter_folder", fixture("drafters").c_str()) &&
               !harken_model_load(fixture("tiny-int8").c_str(), options, &loaded),
           "tiny loads");
    harken_options_free(options);
    return loaded;
  }();
  return model;
}

// Frees a handle, and returns the place for a new one. Handles start as null and may become null
// again, which calls must refuse.
template <class T>
T** renewed(T*& handle, void (*release)(T*)) {
  release(handle);
  handle = nullptr;
  return &handle;
}

class Program {
 public:
  explicit Program(Input input) : input_(input) { succeeded(harken_options_create(&options_)); }
  ~Program() {
    succeeded(harken_profile_stop(model_, renewed(profile_, harken_profile_free)));
    harken_profile_free(profile_);
    harken_cancel_free(cancel_);
    harken_options_free(options_);
    harken_stream_free(stream_);
    harken_update_free(update_);
    harken_transcript_free(transcript_);
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  void run() {
    constexpr std::array kSteps{&Program::set_option, &Program::set_callbacks, &Program::transcribe,
                                &Program::open,       &Program::feed,          &Program::update,
                                &Program::subtitles,  &Program::profile,       &Program::release};
    for (int step = 0; step < 32 && !input_.ended(); ++step) (this->*pick(input_, kSteps))();
  }

 private:
  HarkenModel* model() { return input_.byte() == 255 ? nullptr : model_; }

  // Speech makes an input take seconds, so it is rare and brief.
  std::vector<float> samples() {
    static const std::vector<float> speech = harken::testing::clip("thanks");
    const uint8_t kind = input_.byte();
    const size_t size = input_.byte();
    std::vector<float> made(size * 8);
    if (kind == 'S' && speech_left_-- > 0) {
      made.assign(speech.begin(), speech.begin() + speech.size() * size / 255);
    }
    if (kind >= 224 && size > 0) made[size] = pick(input_, kOddSamples);
    return made;
  }

  void set_option() {
    const char* name = pick(input_, kNames);
    const uint8_t type = input_.byte() % 8;
    const auto small = [this] { return static_cast<int8_t>(input_.byte()) / 16; };
    succeeded(type == 0   ? harken_options_set_bool(options_, name, input_.byte() % 2)
              : type == 1 ? harken_options_set_int(options_, name, small())
              : type == 2 ? harken_options_set_double(options_, name, 1.0 / (small() + 0.0))
              : type == 3 ? harken_options_set_string(options_, name, input_.text().c_str())
              : type == 4 ? harken_options_set_json(options_, name, input_.text().c_str())
                          : harken_options_set_json(options_, name, pick(input_, kValues)));
  }

  // A callback may cancel, or change and free the options of the call that it is in.
  static bool call_back(void* user) {
    auto& program = *static_cast<Program*>(user);
    const uint8_t action = program.input_.byte();
    if (action == 1) program.set_option();
    if (action == 2) renewed(program.options_, harken_options_free);
    if (action == 3) harken_cancel_request(program.cancel_);
    if (action == 4) program.feed();
    if (action == 5) program.update();
    return action != 6;
  }

  void set_callbacks() {
    const auto progress = [](void* user, double) { return call_back(user); };
    const auto segment = [](void* user, const HarkenSegment*) { return call_back(user); };
    const uint8_t which = input_.byte() % 4;
    if (which == 0) succeeded(harken_options_on_progress(options_, progress, this));
    if (which == 1) succeeded(harken_options_on_segment(options_, segment, this));
    if (which == 2) harken_cancel_request(cancel_);
    if (which == 3 && succeeded(harken_cancel_create(renewed(cancel_, harken_cancel_free)))) {
      succeeded(harken_options_set_cancel(options_, cancel_));
    }
  }

  void transcribe() {
    const int rate = pick(input_, kRates);
    const int channels = pick(input_, kChannels);
    const std::vector<float> audio = samples();
    HarkenModel* const target = model();
    HarkenTranscript** result = renewed(transcript_, harken_transcript_free);
    struct Reader {
      Input& input;
      std::span<const float> rest;
      size_t channels;
    } reader{input_, audio, static_cast<size_t>(std::max(channels, 1))};
    const auto read = [](void* user, float* samples, size_t frames) -> ptrdiff_t {
      auto& [input, rest, width] = *static_cast<Reader*>(user);
      const uint8_t fault = input.byte();
      if (fault >= 254) return fault == 254 ? -1 : PTRDIFF_MAX;
      frames = std::min(frames >> fault % 8, rest.size() / width);
      std::ranges::copy(rest.first(frames * width), samples);
      rest = rest.subspan(frames * width);
      return static_cast<ptrdiff_t>(frames);
    };
    const size_t frames = audio.size() / reader.channels;
    const uint8_t call = input_.byte() % 3;
    const std::string script = call == 2 ? input_.text() + " Thank you. " + input_.text() : "";
    const bool made = succeeded(
        call == 0
            ? harken_transcribe(target, audio.data(), frames, rate, channels, options_, result)
        : call == 1
            ? harken_transcribe_reader(target, read, &reader, rate, channels, options_, result)
            : harken_align(target, audio.data(), frames, rate, channels, script.c_str(), options_,
                           result));
    expect(made == (transcript_ != nullptr), "there is a result or an error");
    if (!made) return;
    check_text(transcript_->text);
    check_segments({transcript_->segments, transcript_->segment_count}, transcript_->duration);
  }

  void open() {
    const int rate = pick(input_, kRates);
    channels_ = pick(input_, kChannels);
    succeeded(harken_stream_open(model(), rate, channels_, options_,
                                 renewed(stream_, harken_stream_free)));
  }

  void feed() {
    const std::vector<float> audio = samples();
    const double before = harken_stream_backlog(stream_);
    if (!succeeded(
            harken_stream_feed(stream_, audio.data(), audio.size() / std::max(channels_, 1)))) {
      expect(harken_stream_backlog(stream_) == before, "refused audio is not kept");
    }
  }

  void update() {
    const auto pass = input_.byte() % 4 ? harken_stream_update : harken_stream_finish;
    HarkenUpdate** place = renewed(update_, harken_update_free);
    const bool asks_next = input_.byte() % 4 == 0;
    if (!succeeded(asks_next ? harken_stream_next(stream_, 0, place) : pass(stream_, place)) ||
        !update_)
      return;
    check_text(update_->confirmed);
    check_text(update_->hypothesis);
    check_segments({update_->segments, update_->segment_count}, update_->time);
    expect(harken_stream_interval(stream_) > 0, "a stream has an interval");
  }

  void subtitles() {
    std::vector<const HarkenSegment*> segments;
    const auto add = [&segments](const auto* result) {
      if (result) std::copy_n(result->segments, result->segment_count, back_inserter(segments));
    };
    add(transcript_);
    add(update_);
    const char* format = pick(input_, std::array<const char*, 4>{"srt", "vtt", "\xFF", nullptr});
    char* text = nullptr;
    if (succeeded(harken_subtitles(segments.data(), segments.size(), format, options_, &text))) {
      check_text(text);
    }
    harken_text_free(text);
  }

  void profile() {
    if (succeeded(harken_profile_start(model()))) return;
    succeeded(harken_profile_stop(model(), renewed(profile_, harken_profile_free)));
    char* text = nullptr;
    if (succeeded(harken_profile_trace(profile_, &text))) check_text(text);
    harken_text_free(text);
  }

  void release() {
    const uint8_t which = input_.byte() % 5;
    if (which == 0) succeeded(harken_options_create(renewed(options_, harken_options_free)));
    if (which == 1) renewed(options_, harken_options_free);
    if (which == 2) renewed(cancel_, harken_cancel_free);
    if (which == 3) renewed(stream_, harken_stream_free);
    if (which == 4) {
      HarkenModel* none = nullptr;
      expect(!succeeded(harken_model_load(fixture("").c_str(), options_, &none)) && !none,
             "a folder of other things is no bundle");
    }
  }

  Input input_;
  HarkenModel* const model_ = tiny();
  int speech_left_ = 1;
  int channels_ = 1;
  HarkenOptions* options_ = nullptr;
  HarkenCancel* cancel_ = nullptr;
  HarkenStream* stream_ = nullptr;
  HarkenTranscript* transcript_ = nullptr;
  HarkenUpdate* update_ = nullptr;
  HarkenProfile* profile_ = nullptr;
};

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Program({data, size}).run();
  return 0;
}
