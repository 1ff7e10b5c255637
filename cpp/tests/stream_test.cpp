#include "stream/stream.h"

#include "error.h"
#include "support.h"

namespace harken {
namespace {

std::vector<float> first_logits(Model& model, std::shared_ptr<const EncodedAudio> audio,
                                Call& call) {
  const std::unique_ptr<Slot> slot = model.backend().open_slot(std::move(audio));
  const StepRow row{.slot = slot.get(), .token = model.vocabulary().start};
  StepResults results;
  model.step({&row, 1}, results, call);
  return results.logits;
}

TEST_CASE("frames reused from the same audio, and known states, change nothing") {
  for (const char* precision : {"int8", "fp32"}) {
    const auto model = testing::open_tiny(precision);
    Call call(model->scheduler(), false, {});
    const std::vector<float> samples = testing::clip("a");
    const auto whole = model->encode(samples, true, call, {.keep_states = true, .reusable = true});
    const std::vector<float> expected =
        first_logits(*model, model->encode(samples, true, call), call);
    for (const int reused : {16, 160}) {
      const auto again = model->encode(samples, true, call, {true, true, whole.get(), reused});
      CHECK(testing::same_bits(again->states(), whole->states()));
      CHECK(testing::same_bits(first_logits(*model, again, call), expected));
    }
    const std::vector<float> other(samples.size());
    const auto known = model->encode(other, true, call, {.known_states = whole->states()});
    CHECK(testing::same_bits(first_logits(*model, known, call), expected));
  }
}

TEST_CASE("a mel that grows in pieces is that of the whole") {
  const auto model = testing::open_tiny("int8");
  Call call(model->scheduler(), false, {});
  const Settings settings(*model, {});
  const std::vector<float> samples = testing::clip("a");
  LiveAudio audio(*model, settings);
  std::mt19937 random(3);
  for (int frame = 0; frame < 95; ++frame) {
    audio.append(std::span(samples).subspan(frame * VoiceActivity::kFrame, VoiceActivity::kFrame),
                 1);
    if (frame == 50) audio.discard(20);
    if (random() % 8 != 0) continue;
    const int frames = std::max(1, audio.frames() - static_cast<int>(random() % 4));
    CHECK(testing::same_bits(
        first_logits(*model, audio.encode(frames, call), call),
        first_logits(*model, model->encode(audio.samples(frames), true, call), call)));
  }
}

TEST_CASE("agreement overlooks case and punctuation, and stops at the first other word") {
  const auto model = testing::open_tiny("int8");
  const auto words = [&](const char* text) {
    std::vector<TimedToken> tokens;
    for (const int id : model->tokenizer().encode(text)) tokens.push_back({id});
    return live_words(model->tokenizer(), tokens);
  };
  const auto agreed = [&](const char* earlier, const char* later) {
    return agreed_words(model->tokenizer(), words(earlier), words(later));
  };
  CHECK(agreed(" No. No, no way", " no, no no") == 3);
  CHECK(agreed(" the cat sat", " the cap sat") == 1);
  CHECK(agreed(" Привет мир", " Привет, миг") == 1);
  CHECK(agreed(" ...", " ...") == 0);
}

TEST_CASE("an update that is cancelled loses no audio and no word") {
  const auto model = testing::open_tiny("int8");
  std::vector<float> samples = testing::clip("long");
  samples.resize(40 * kSampleRate);
  const auto transcribe = [&](int cancellations) {
    Stream stream(model, parse_stream_options(R"({"language": "en"})"), {}, [&] {
      if (cancellations-- > 0) throw Error(ErrorKind::cancelled, "stop");
    });
    stream.feed(samples);
    for (int thrown = 0;; ++thrown) {
      try {
        std::string text;
        for (const Word& word : stream.finish().confirmed) text += word.text;
        return std::pair(text, thrown);
      } catch (const Error& error) {
        REQUIRE(error.kind() == ErrorKind::cancelled);
      }
    }
  };
  const auto [expected, none] = transcribe(0);
  const auto [text, thrown] = transcribe(3);
  CHECK(expected.size() > 400);
  CHECK(thrown > none);
  CHECK(text == expected);
}

}  // namespace
}  // namespace harken
