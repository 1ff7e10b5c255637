// The C interface, mostly through its C++ wrapper. tests/native/test_sdk.py compares its results
// with Python's.

#include <atomic>
#include <cmath>
#include <future>
#include <span>
#include <thread>

#include "c_api_support.h"

namespace harken::testing {
namespace {

using doctest::Contains;

doctest::String text_of(const Transcript& transcript) { return transcript->text; }

TEST_CASE("C: results outlive their model and options, and callbacks get segments and progress") {
  const std::vector<float> samples = clip("thanks");
  std::string heard;
  std::vector<double> progress;
  Transcript result;
  Profile profile;
  {
    const Model model = tiny();
    Options options;
    options.set("speakers", 1).set("language", "English").set_json("temperature", "[0, 0.5]");
    options.on_segment([&](const HarkenSegment& segment) { heard += segment.text; });
    options.on_progress([&](double seconds) { progress.push_back(seconds); });
    model.start_profile();
    result = transcribe(model, samples, options);
    profile = model.stop_profile();
  }
  CHECK(text_of(result) == Contains("Thank you"));
  CHECK(heard == result->text);
  CHECK(progress.back() == result->duration);
  REQUIRE(result->turn_count == 1);
  CHECK(std::string(result->segments[0]->words[0]->text) == " Thank");
  CHECK(result->segments[0]->words[0]->speaker == 0);
  const std::string file =
      subtitles(result->segments, result->segment_count, "vtt", Options().set("max_line_width", 5));
  CHECK(file.find("<v SPEAKER_00>Thank\nyou") != std::string::npos);
  std::string json = to_json(*result);
  CHECK(to_json(*from_json(json.c_str())) == json);
  json.replace(json.find("Thank you", json.find("segments")), 5, "Bless");
  CHECK(std::string(from_json(json.c_str())->segments[0]->words[0]->text) == " Bless");
  CHECK_THROWS_WITH(from_json("[1]"), Contains("transcript"));
  CHECK(trace(*profile).find(R"({"name":"speakers","cat":"stage")") != std::string::npos);
}

TEST_CASE("C: a known speaker is named, and a silent sample is an error") {
  const std::vector<float> voice = clip("a");
  Options options;
  options.add_known_speaker("Linda", voice.data(), voice.size(), kRate, 1);
  const Transcript result = transcribe(tiny(), voice, options);
  CHECK(result->turns[0]->speaker == 0);
  for (const char* name : {result->turns[0]->speaker_name, result->segments[0]->speaker_name,
                           result->segments[0]->words[0]->speaker_name}) {
    CHECK(std::string(name) == "Linda");
  }
  options.add_known_speaker("Nobody", nullptr, 0, kRate, 1);
  CHECK_THROWS_WITH(transcribe(tiny(), voice, options), Contains("Nobody holds no speech"));
  CHECK_THROWS_WITH(transcribe(tiny(), voice, Options().set_json("known_speakers", R"(["Ada"])")),
                    Contains("harken_options_add_known_speaker"));
}

TEST_CASE("C: a measured voice names its speaker, and a damaged one is refused") {
  const std::vector<float> samples = clip("a");
  const std::string voice = tiny().measure_voice(samples.data(), samples.size(), kRate, 1);
  Options options;
  options.add_voice("Linda", voice);
  CHECK(std::string(transcribe(tiny(), samples, options)->turns[0]->speaker_name) == "Linda");
  CHECK(std::string(transcribe(tiny(), clip("thanks"), options)->turns[0]->speaker_name) !=
        "Linda");
  CHECK_THROWS_WITH(options.add_voice("Ada", voice.substr(0, 99)), Contains("not a voice"));
  CHECK_THROWS_WITH(tiny().measure_voice(nullptr, 0, kRate, 1), Contains("holds no speech"));
}

TEST_CASE("C: aligning keeps the text, marks what is not heard, and refuses another's text") {
  const std::vector<float> samples = clip("thanks");
  const auto align = [&](const char* text) {
    return tiny().align(samples.data(), samples.size(), kRate, 1, text);
  };
  const Transcript result = align("CORI: THANK you!");
  CHECK(text_of(result) == " CORI: THANK you!");
  REQUIRE(result->segment_count == 2);
  CHECK_FALSE(result->segments[0]->words[0]->heard);
  CHECK(result->segments[1]->words[0]->heard);
  CHECK(result->segments[1]->words[0]->start < result->segments[1]->words[1]->start);
  const std::string file = subtitles(result->segments, result->segment_count, "srt",
                                     Options().set("subtitle_style", "broadcast"));
  CHECK(file.ends_with("\nTHANK you!\n\n"));
  CHECK_THROWS_WITH(align("Purple elephants never invest."), Contains("another recording"));
}

TEST_CASE("C: a reader of interleaved channels keeps them apart") {
  const std::vector<float> samples = clip("thanks");
  size_t position = 0;
  const auto right_only = [&](float* block, size_t frames) {
    frames = std::min({frames, size_t{777}, samples.size() - position});
    for (size_t i = 0; i < frames; ++i) {
      block[2 * i] = 0;
      block[2 * i + 1] = samples[position++];
    }
    return frames;
  };
  const Transcript result =
      tiny().transcribe(right_only, kRate, 2, Options().set("speakers", "channels"));
  REQUIRE(result->segment_count == 1);
  CHECK(text_of(result) == Contains("Thank you"));
  CHECK(result->segments[0]->speaker == 1);
}

TEST_CASE("C: errors name their cause, and leave the model usable") {
  const Model model = tiny();
  const std::vector<float> quiet(1600);
  const auto refused = [](const std::string& words, auto call) {
    check_fails(HARKEN_ERROR_OPTION, words, call);
  };
  const auto with = [&](const char* name, auto value) {
    return [&, name, value] { transcribe(model, quiet, Options().set(name, value)); };
  };
  refused("no option called threads", with("threads", 2));
  refused("beam_size must be a whole number", with("beam_size", "5"));
  refused("logprob_threshold must be finite", with("logprob_threshold", NAN));
  refused("initial_prompt must be UTF-8", with("initial_prompt", "caf\xE9"));
  refused("hotwords must be JSON", [] { Options().set_json("hotwords", R"(1, "seed": 2)"); });
  refused("nested too deeply",
          [] { Options().set_json("end", std::string(99999, '[') + std::string(99999, ']')); });
  refused("language for loading", [] { Model("", Options().set("language", "en")); });
  refused("channels must be", [&] { model.transcribe(quiet.data(), 1, kRate, 0); });
  refused("sample_rate must be", [&] { model.transcribe(quiet.data(), 1, 16, 1); });
  refused("samples must not be NULL", [&] { model.transcribe(nullptr, 1, kRate, 1); });
  refused("more than memory", [&] { model.transcribe(quiet.data(), SIZE_MAX, kRate, 2); });
  refused("cannot take beam_size", [&] { Stream(model, kRate, 1, Options().set("beam_size", 2)); });
  refused("callbacks", [&] { Stream(model, kRate, 1, Options().on_progress([](double) {})); });
  refused("srt or vtt", [] { subtitles(nullptr, 0, "doc"); });
  refused("not being profiled", [&] { model.stop_profile(); });
  check_fails(HARKEN_ERROR_AUDIO, "NaN", [&] { transcribe(model, {0, NAN}); });
  check_fails(HARKEN_ERROR_AUDIO, "32768", [&] { transcribe(model, {0, -12000}); });
  check_fails(HARKEN_ERROR_AUDIO, "more frames", [&] {
    model.transcribe([](float*, size_t frames) { return frames + 1; }, kRate, 1);
  });
  CHECK(model.transcribe(nullptr, 0, kRate, 1)->segment_count == 0);
  CHECK(text_of(transcribe(model, clip("thanks"))) == Contains("Thank you"));
}

TEST_CASE("C: NULL arguments are refused, and a failed call sets its result to NULL") {
  const auto refused = [](HarkenError* error) {
    CHECK(harken_error_kind(error) == HARKEN_ERROR_OPTION);
    harken_error_free(error);
  };
  HarkenTranscript stale{};
  HarkenTranscript* transcript = &stale;
  refused(harken_transcribe(nullptr, nullptr, 0, kRate, 1, nullptr, &transcript));
  CHECK(transcript == nullptr);
  HarkenModel* model = nullptr;
  refused(harken_model_load(nullptr, nullptr, &model));
  refused(harken_options_create(nullptr));
  refused(harken_options_set_int(nullptr, "seed", 1));
  refused(harken_options_set_int(Options().get(), nullptr, 1));
  refused(harken_stream_feed(nullptr, nullptr, 0));
  refused(harken_profile_start(nullptr));
  CHECK(harken_error_kind(nullptr) == HARKEN_OK);
}

TEST_CASE("C: a callback can cancel the call, and the wrapper rethrows its exception") {
  const Model model = tiny();
  const std::vector<float> quiet(kRate);
  const Options options;
  const auto stop = [](void*, double) { return false; };
  REQUIRE(harken_options_on_progress(options.get(), stop, nullptr) == nullptr);
  check_fails(HARKEN_ERROR_CANCELLED, "callback", [&] { transcribe(model, quiet, options); });

  const auto fail = [](auto...) -> size_t { throw std::domain_error("mine"); };
  CHECK_THROWS_AS(transcribe(model, quiet, Options().on_progress(fail)), std::domain_error);
  CHECK_THROWS_AS(model.transcribe(fail, kRate, 1), std::domain_error);
}

TEST_SUITE_BEGIN("threads");

TEST_CASE("C: another thread cancels a recording that would never end") {
  const Model model = tiny();
  const std::vector<float> speech = clip("a");
  Cancel cancel;
  std::promise<void> reading;
  size_t position = 0;
  const auto endless = [&](float* block, size_t frames) {
    if (position == 0) reading.set_value();
    for (float& sample : std::span(block, frames)) sample = speech[position++ % speech.size()];
    return frames;
  };
  auto call = std::async(std::launch::async, [&] {
    model.transcribe(endless, kRate, 1, Options().set_cancel(cancel));
  });
  reading.get_future().wait();
  cancel.request();
  check_fails(HARKEN_ERROR_CANCELLED, "cancelled", [&] { call.get(); });
  check_fails(HARKEN_ERROR_CANCELLED, "cancelled",
              [&] { Model(utf8(fixture("tiny-int8")), Options().set_cancel(cancel)); });
}

TEST_CASE("C: recordings, a stream fed by another thread, and a profile share one model") {
  const Model model = tiny();
  const std::vector<float> samples = clip("thanks");
  Options english;
  english.set("language", "en");
  const std::string alone = transcribe(model, samples, english)->text;

  model.start_profile();
  const auto recording = [&] { return std::string(transcribe(model, samples, english)->text); };
  auto first = std::async(std::launch::async, recording);
  auto second = std::async(std::launch::async, recording);
  Stream stream(model, kRate, 1, english);
  auto feeder = std::async(std::launch::async, [&] {
    for (size_t at = 0; at < samples.size(); at += 160) {
      stream.feed(&samples[at], std::min<size_t>(160, samples.size() - at));
    }
  });
  while (stream.backlog() < stream.interval()) std::this_thread::yield();
  std::string live = stream.update()->confirmed;
  const Profile profile = model.stop_profile();
  feeder.get();
  const Update last = stream.finish();
  live += last->confirmed;

  CHECK(live.starts_with(" Thank you"));
  CHECK(std::string(last->hypothesis).empty());
  CHECK(first.get() == alone);
  CHECK(second.get() == alone);
  CHECK(profile->span_count > 0);
  check_fails(HARKEN_ERROR_OPTION, "ended", [&] { stream.feed(samples.data(), 1); });
}

TEST_CASE("C: a profile has the causes of each word's delay, and the operators") {
  const Model model = tiny();
  const std::vector<float> samples = clip("thanks");
  model.start_profile(true);
  Stream stream(model, kRate, 1);
  stream.feed(samples.data(), samples.size());
  stream.end();
  CHECK(std::string(stream.next()->confirmed).starts_with(" Thank you"));
  CHECK((stream.finished() && !stream.next()));
  const Profile profile = model.stop_profile();
  CHECK(std::string(profile->spans[0]->call).starts_with("stream "));
  const std::string json = report(*profile);
  for (const char* part : {R"("word":" Thank")", R"("latency_causes":{"next_pass")",
                           R"("layer":"encoder.layers.0")"}) {
    CHECK(json.find(part) != std::string::npos);
  }
}

TEST_CASE("C: Parakeet transcribes, streams, and writes the hypothesis for Whisper") {
  // Its weights are random, so any text will do.
  const Model parakeet = load(fixture("parakeet"), true);
  const std::vector<float> speech = clip("a");
  Options terms;
  terms.set_json("hotwords", R"(["abc", "ab ba"])").set("word_timestamps", true);
  const Transcript transcript = transcribe(parakeet, speech, terms);
  CHECK(text_of(transcript).size() > 0);
  CHECK(std::string(transcript->language).empty());

  const auto stream_through = [&](const Model& model, const Options& options) {
    Stream stream(model, kRate, 1, options);
    std::string confirmed;
    size_t hypotheses = 0;
    for (size_t at = 0; at < speech.size(); at += kRate) {
      stream.feed(&speech[at], std::min<size_t>(kRate, speech.size() - at));
      const Update update = stream.update();
      confirmed += update->confirmed;
      hypotheses += std::string(update->hypothesis).size();
    }
    CHECK(hypotheses > 0);
    return confirmed + stream.finish()->confirmed;
  };
  CHECK_FALSE(stream_through(parakeet, terms).empty());
  Options two_models;
  two_models.set("language", "en").set("hypothesis_model", utf8(fixture("parakeet")));
  CHECK(stream_through(tiny(), two_models).starts_with(" The children walked"));
}

TEST_CASE("C: a stream outlives its model, and another thread cancels it") {
  const std::vector<float> speech = clip("a");
  Cancel cancel;
  Stream stream(tiny(), kRate, 1, Options().set_cancel(cancel).set("end_silence", 1));
  stream.feed(speech.data(), speech.size());
  auto updates = std::async(std::launch::async, [&] {
    while (true) stream.update();
  });
  while (stream.backlog() > 1) std::this_thread::yield();
  cancel.request();
  check_fails(HARKEN_ERROR_CANCELLED, "cancelled", [&] { updates.get(); });
  check_fails(HARKEN_ERROR_CANCELLED, "cancelled", [&] { stream.finish(); });
}

TEST_SUITE_END();

}  // namespace
}  // namespace harken::testing
