#include "jobs/live/stream.h"

#include <thread>

#include "base/error.h"
#include "families/whisper/live_decoding.h"
#include "jobs/live/hypothesis_words.h"
#include "recognition/continuation.h"
#include "support.h"

namespace harken {
namespace {

TEST_CASE("frames reused from the same audio, and known states, change nothing") {
  for (const char* precision : {"int8", "fp32"}) {
    const auto model = testing::open_tiny(precision);
    Call call(model->engine(), kBulk);
    const std::vector<float> samples = testing::clip("a");
    const auto whole = encode_window(call, samples, true, {.keep_states = true, .reusable = true});
    const std::vector<float> expected =
        testing::first_logits(*model, encode_window(call, samples, true), call);
    for (const int reused : {16, 160}) {
      const auto again = encode_window(call, samples, true, {true, true, whole.get(), reused});
      CHECK(testing::same_bits(again->states(), whole->states()));
      CHECK(testing::same_bits(testing::first_logits(*model, again, call), expected));
    }
    const std::vector<float> other(samples.size());
    const auto known = encode_window(call, other, true, {.known_states = whole->states()});
    CHECK(testing::same_bits(testing::first_logits(*model, known, call), expected));
  }
}

TEST_CASE("a mel that grows in pieces is that of the whole") {
  const auto model = testing::open_tiny("int8");
  Call call(model->engine(), kBulk);
  const WhisperRecognizer recognizer(*model, {});
  WhisperLiveDecoding decoding(recognizer);
  const std::vector<float> samples = testing::clip("a");
  ScoredAudio audio;
  std::mt19937 random(3);
  for (int frame = 0; frame < 95; ++frame) {
    audio.append(std::span(samples).subspan(frame * VoiceActivity::kFrame, VoiceActivity::kFrame),
                 1);
    if (frame == 50) audio.discard(20);
    if (random() % 8 != 0) continue;
    const int frames = std::max(1, audio.frames() - static_cast<int>(random() % 4));
    decoding.encode(audio.first(frames), false, call);
    CHECK(testing::same_bits(
        testing::first_logits(*model, decoding.encoded(), call),
        testing::first_logits(*model, encode_window(call, audio.first(frames).samples, true),
                              call)));
  }
}

TEST_CASE("a prefix is continued from the right word, though spelling and times differ") {
  const auto model = testing::open_tiny("int8");
  const Tokenizer& tokenizer = model->bundle().tokenizer();
  // Each text spreads its tokens evenly up to its end.
  const auto timed = [&](const char* text, double end, double start = 0) {
    const std::vector<int> ids = tokenizer.encode(text);
    const double each = (end - start) / static_cast<double>(ids.size());
    std::vector<TimedToken> tokens(ids.size());
    for (int i = 0; i < std::ssize(ids); ++i) {
      tokens[i] = {ids[i], 0, {start + i * each, start + (i + 1) * each}};
    }
    return tokens;
  };
  const auto continued = [&](const char* prefix, double prefix_end, const char* text, double end,
                             double start = 0) {
    const auto tokens =
        continue_prefix(tokenizer, timed(prefix, prefix_end), timed(text, end, start));
    CHECK(std::ranges::is_sorted(tokens, {}, [](const TimedToken& each) { return each.time.end; }));
    return tokenizer.decode(token_ids(tokens));
  };
  CHECK(continued(" a strong white", 0.5, " A strong white wall", 1.4) == " a strong white wall");
  CHECK(continued(" no no", 0.7, " No no no way", 1.8) == " no no no way");
  CHECK(continued(" at eight", 0.8, " at 8 in the night", 2) == " at eight in the night");
  CHECK(continued(" so the cat sat", 1.2, " cat sat down", 1.5) == " so the cat sat down");
  CHECK(continued(" the cat sat", 1, " the cat", 0.7) == " the cat sat");
  CHECK(continued(" the children walked to the river", 2, " then", 2.3, 2) ==
        " the children walked to the river then");
  CHECK(continued(" the cat", 1, "", 1) == " the cat");
  CHECK(continued("", 1, " the cat", 1) == " the cat");
}

TEST_CASE("agreement overlooks case and punctuation, and stops at the first other word") {
  const auto model = testing::open_tiny("int8");
  const auto words = [&](const char* text) {
    std::vector<TimedToken> tokens;
    for (const int id : model->bundle().tokenizer().encode(text)) tokens.push_back({id});
    return live_words(model->bundle().tokenizer(), tokens);
  };
  const auto agreed = [&](const char* earlier, const char* later) {
    return agreed_words(model->bundle().tokenizer(), words(earlier), words(later));
  };
  CHECK(agreed(" No. No, no way", " no, no no") == 3);
  CHECK(agreed(" the cat sat", " the cap sat") == 1);
  CHECK(agreed(" Привет мир", " Привет, миг") == 1);
  CHECK(agreed(" Привет Ёж Їжак Әлем", " привет ёж їжак әлем") == 4);
  CHECK(agreed(" Été Łódź Şu İyi Ώρα ΟΔΟΣ Ấn Ơn Հայ", " été łódź şu iyi ώρα οδος ấn ơn հայ") == 9);
  CHECK(agreed(" ą", " ć") == 0);
  CHECK(agreed(" ...", " ...") == 0);
}

TEST_CASE("the hypothesis starts after the last confirmed word, however that was timed or heard") {
  const auto model = testing::open_tiny("int8");
  const auto after = [&](const Word& confirmed, double settled_time = 0) {
    HypothesisWords words;
    words.hear({.confirmed = {{" we", 0, 0.3}, {" had", 0.3, 0.6}},
                .hypothesis = {{" had", 0.6, 0.9}, {" tea", 0.9, 1.2}}});
    words.confirm({&confirmed, 1}, settled_time);
    return text_of(words.unconfirmed());
  };
  CHECK(after({" We,", 0.1, 0.55}) == " had had tea");
  CHECK(after({" had", 0.35, 0.7}) == " had tea");
  CHECK(after({" had", 0.5, 0.85}) == " tea");
  CHECK(after({" hat", 0.3, 0.6}) == " had tea");
  CHECK(after({" we", 0, 0.3}, 2).empty());
}

TEST_CASE("an unsure word is not shown until a second pass has it, or it has aged") {
  const auto word = [](double end, double probability) {
    return LiveWord{{{0, 0, {end, end}}}, probability};
  };
  const auto model = testing::open_tiny("int8");
  const std::array words{word(1, 0.3), word(1.6, 0.9), word(1.7, 0.3), word(1.9, 0.9)};
  const auto shown = [&](size_t agreed, double now) {
    Display display(model->bundle().tokenizer());
    display.update(words, 0, agreed, false, now);
    return display.words().size();
  };
  CHECK(shown(0, 2) == 2);
  CHECK(shown(3, 2) == 3);
  CHECK(shown(0, 2.5) == 4);
}

TEST_CASE("a stream that cannot keep up says so once") {
  const auto model = testing::open_tiny("int8");
  const std::vector<float> samples = testing::clip("a");
  bool is_slow = false;
  const auto delay = [&] {
    if (std::exchange(is_slow, false)) std::this_thread::sleep_for(std::chrono::milliseconds(1550));
  };
  Stream stream(model, parse_options(R"({"language": "en"})", kStreams), {}, {},
                {.give_way = delay});
  std::vector<std::string> warnings;
  for (int second = 0; second < 4; ++second) {
    stream.feed(std::span(samples).subspan(second * kSampleRate, kSampleRate));
    is_slow = true;
    std::ranges::move(stream.update().warnings, std::back_inserter(warnings));
  }
  REQUIRE(warnings.size() == 1);
  CHECK(warnings[0].find("hypothesis_model") != std::string::npos);
}

TEST_CASE("an update that is cancelled loses no audio and no word") {
  const auto model = testing::open_tiny("int8");
  std::vector<float> samples = testing::clip("long");
  samples.resize(40 * kSampleRate);
  const auto transcribe = [&](int cancellations) {
    Stream stream(model, parse_options(R"({"language": "en"})", kStreams), {}, [&] {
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
