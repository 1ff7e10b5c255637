// The decoding policy (token rules, guards, alignment and windows), on synthetic inputs.

#include <cmath>

#include "audio/window_splitter.h"
#include "families/whisper/alignment.h"
#include "families/whisper/anchors.h"
#include "families/whisper/decode/processors/token_rules.h"
#include "families/whisper/guards.h"
#include "families/whisper/recognizer.h"
#include "recognition/coverage.h"
#include "recognition/noise.h"
#include "recognition/overlap.h"
#include "scripted/speech.h"
#include "support.h"

namespace harken {
namespace {

Vocabulary small_vocabulary() {
  return {.size = 300, .end = 100, .first_timestamp = 110, .suppressed_at_start = {7}};
}

TEST_CASE("whatever the logits, the rules give well-formed timestamps") {
  const Vocabulary vocabulary = small_vocabulary();
  const std::array suppressed{3};
  std::mt19937 random(1);
  int segments = 0;
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<DecodedToken> written;
    LogitProcessors rules = token_rules(vocabulary, suppressed, true);
    int time = vocabulary.first_timestamp;
    bool open = false;
    int words = 0;
    while (written.size() < 40 && (written.empty() || written.back().id != vocabulary.end)) {
      std::vector<float> logits = testing::normal_values(random, vocabulary.size, 6);
      const int token = rules.apply(written, logits).best;
      CHECK((token != 3 && (token <= vocabulary.end || vocabulary.is_timestamp(token))));
      if (written.empty()) CHECK((token >= time && token <= time + 50));
      if (vocabulary.is_timestamp(token)) {
        CHECK((open ? token > time && words > 0 : token >= time));
        segments += open;
        open = !open;
        time = token;
        words = 0;
      } else if (vocabulary.is_text(token)) {
        CHECK(open);
        ++words;
      }
      written.push_back({token});
      // Advancing a fork must not affect the original.
      LogitProcessors(rules).accept(vocabulary.size - 1);
      rules.accept(token);
    }
  }
  CHECK(segments > 200);
}

TEST_CASE("a loop is detected despite its timestamps, and three repeats are not a loop") {
  const Vocabulary vocabulary = small_vocabulary();
  const auto repeated = [&](int period, int times) {
    std::vector<DecodedToken> written{{99}, {98}};
    for (int i = 0; i < period * times; ++i) {
      if (i % period == 0) written.push_back({vocabulary.first_timestamp + i});
      written.push_back({i % period});
    }
    return ends_in_loop(written, vocabulary);
  };
  CHECK(repeated(1, 40));
  CHECK_FALSE(repeated(1, 39));
  CHECK(repeated(15, 4));
  CHECK_FALSE(repeated(30, 3));
  CHECK_FALSE(repeated(2, 10));
}

TEST_CASE("the attempt at the highest temperature is not kept just for being last") {
  const auto attempt = [](double temperature, double logprob, double ratio,
                          Ending ending = Ending::finished) {
    return Attempt{
        {.ending = ending},
        {.temperature = temperature, .avg_logprob = logprob, .compression_ratio = ratio}};
  };
  const Options options;
  const std::vector unsure{attempt(0, -1.3, 1), attempt(0.4, -1.1, 1), attempt(1, -3, 1)};
  CHECK(least_faulty(unsure, options) == &unsure[1]);
  const std::vector repetitive{attempt(0, -0.2, 3), attempt(1, -3, 1)};
  CHECK(least_faulty(repetitive, options) == repetitive.data());
  const std::vector looping{attempt(0, -0.1, 2, Ending::loop), attempt(0.4, -0.2, 9),
                            attempt(1, -3, 1)};
  CHECK(least_faulty(looping, options) == nullptr);
}

TEST_CASE("a last segment with no time for its words goes, unless its timestamp is only late") {
  const auto model = testing::open_tiny("int8");
  const WhisperBundle& bundle = model->bundle();
  const std::string first = " The train left at noon";
  std::string second = " and we were all on board";
  // The first segment is heard from 1 s to 3 s of six, and the second opens at `opening`.
  const auto kept_text = [&](double opening, double speech_end) {
    Hypothesis hypothesis;
    const auto stamp = [&](double time) {
      hypothesis.tokens.push_back(
          {bundle.vocabulary().first_timestamp + static_cast<int>(time * 50)});
    };
    int frame = 30;
    const auto write = [&](const std::string& text) {
      for (const int id : bundle.tokenizer().encode(text)) {
        auto attention = std::make_shared<Attention>();
        attention->mean.resize(300);
        attention->mean[frame = std::min(frame + 20, 299)] = 1;
        hypothesis.tokens.push_back({id, 0, attention});
      }
    };
    stamp(1);
    write(first);
    stamp(opening);
    stamp(opening);
    write(second);
    stamp(6);
    const std::vector<float> samples(to_samples(6));
    std::vector<float> speech(voice_frames(6));
    std::fill(speech.begin() + voice_frames(1), speech.begin() + voice_frames(speech_end), 1);
    drop_unspoken_segments(hypothesis, bundle, {0, samples, speech}, {});
    std::string text;
    for (const DecodedToken& token : hypothesis.tokens) text += bundle.tokenizer().bytes(token.id);
    return text;
  };
  CHECK(kept_text(5.7, 3) == first);
  CHECK(kept_text(5.7, 5.5) == first + second);
  CHECK(kept_text(3, 5.5) == first + second);
  second = "ご視聴ありがとうございました";
  CHECK(kept_text(5.7, 3) == first);
}

TEST_CASE("brief text that the model doubts is kept if the voice is clear, and only then") {
  const auto model = testing::open_tiny("int8");
  const WhisperRecognizer recognizer(*model, {});
  const std::vector<TimedToken> tokens{{recognizer.tokenizer().encode(" J").front(), -2}};
  const auto sounds_like_noise = [&](std::span<const float> samples) {
    const std::vector<float> speech(samples.size() / kVoiceFrame, 1);
    REQUIRE(SpeechMap(speech).level() == Speech::word);
    return is_noise(recognizer, {tokens, true, false}, {0, samples, speech}, Expectation::speech);
  };
  const std::vector<float> voice = testing::clip("a");
  CHECK_FALSE(sounds_like_noise(std::span(voice).first(to_samples(0.96))));
  CHECK(sounds_like_noise(std::span(voice).first(to_samples(0.4))));
}

TEST_CASE("warping finds a path that was planted in noise") {
  std::mt19937 random(2);
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<int> starts{0};
    for (int row = 0; row < 1 + trial; ++row) starts.push_back(starts.back() + 1 + random() % 9);
    const int columns = starts.back();
    const int rows = static_cast<int>(starts.size()) - 1;
    std::vector<float> affinity = testing::normal_values(random, rows * columns, 0.1F);
    for (int row = 0; row < rows; ++row) {
      for (int column = starts[row]; column < starts[row + 1]; ++column) {
        affinity[row * columns + column] += 1;
      }
    }
    starts.pop_back();
    CHECK(dynamic_time_warp(affinity, rows, columns) == starts);
  }
  CHECK(std::ranges::is_sorted(dynamic_time_warp(testing::normal_values(random, 9), 9, 1)));
}

TEST_CASE("ordered columns follow planted peaks over a jump, despite a higher one out of order") {
  constexpr int kRows = 20;
  constexpr int kColumns = 400;
  std::mt19937 random(4);
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<float> scores = testing::normal_values(random, kRows * kColumns, 0.05F);
    std::vector<int> planted;
    for (int row = 0, column = 0; row < kRows; ++row) {
      column += 1 + static_cast<int>(random() % 9) + (row == trial % kRows ? 150 : 0);
      planted.push_back(column);
      scores[row * kColumns + column] += 1;
    }
    scores[3 * kColumns + kColumns - 1] += 2;
    CHECK(best_ordered_columns(scores, std::vector(kRows, 1), kColumns) == planted);
  }
}

TEST_CASE("a gap's text that lies wholly in its lead-in goes, even if it was misheard") {
  const auto model = testing::open_tiny("int8");
  const Tokenizer& tokenizer = model->bundle().tokenizer();
  const Gap gap{.preceding = tokenizer.encode(" the old mill"), .lead_in = voice_frames(1)};
  const auto kept = [&](double end) {
    std::vector<TokenSegment> segments(1);
    for (const int id : tokenizer.encode(" cold meal"))
      segments[0].tokens.push_back({id, 0, {0, end}});
    remove_repeated_edges(tokenizer, gap, 1, segments);
    return tokenizer.decode(token_ids(segments));
  };
  CHECK(kept(0.9).empty());
  CHECK(kept(1.5) == " cold meal");
}

TEST_CASE("letters that are spelt out leave no gap, but a phrase that is skipped among them does") {
  const auto model = testing::open_tiny("int8");
  const Tokenizer& tokenizer = model->bundle().tokenizer();
  // Each sound lasts 0.4 s, and is followed by a pause of 0.3 s. The tokens are at the given ones.
  const auto gaps = [&](int sounds, const std::vector<std::pair<const char*, int>>& written) {
    constexpr int kSound = 13;
    constexpr int kPeriod = 22;
    std::vector<float> speech(sounds * kPeriod);
    for (int i = 0; i < sounds; ++i) std::fill_n(&speech[i * kPeriod], kSound, 1);
    std::vector<int> tokens;
    std::vector<TimeSpan> heard;
    for (const auto& [text, sound] : written) {
      std::ranges::copy(tokenizer.encode(text), std::back_inserter(tokens));
      const double time = sound * kPeriod * kVoiceFrameSeconds;
      heard.resize(tokens.size(), {time, time});
    }
    const std::vector<float> samples(speech.size() * kVoiceFrame);
    return find_gaps(tokenizer, tokens, heard, {0, samples, speech}).size();
  };
  CHECK(gaps(3, {{" SAM", 0}, {".", 0}}) == 0);
  CHECK(gaps(3, {{" Sam", 0}, {".", 0}}) == 1);
  CHECK(gaps(4, {{" T", 0}, {"-O", 2}, {"-M", 3}}) == 0);
  CHECK(gaps(4, {{" T", 0}, {"om", 3}}) == 1);
  CHECK(gaps(4, {{" T", 0}, {" O", 0}, {" N", 2}, {" Y", 3}}) == 0);
  CHECK(gaps(3, {{" A", 0}, {" I", 2}}) == 1);
  CHECK(gaps(8, {{" T", 0}, {"-O", 6}, {"-M", 7}}) == 1);
}

TEST_CASE("overlapping windows give each word once, though both garble their edge") {
  const auto model = testing::open_tiny("int8");
  const Tokenizer& tokenizer = model->bundle().tokenizer();
  const auto heard = [&](const char* text, double start, double end) {
    TokenSegment segment{.time = {start, end}};
    const std::vector<int> ids = tokenizer.encode(text);
    const double each = (end - start) / static_cast<double>(ids.size());
    for (size_t i = 0; i < ids.size(); ++i) {
      segment.tokens.push_back({ids[i], 0, {start + each * i, start + each * (i + 1)}});
    }
    return segment;
  };
  const auto merged = [&](std::vector<TokenSegment> earlier, std::vector<TokenSegment> later) {
    merge_overlap(tokenizer, {23, 28}, earlier, later);
    return tokenizer.decode(token_ids(earlier)) + tokenizer.decode(token_ids(later));
  };
  CHECK(merged({heard(" the cat sat", 2, 5), heard(" and then the cat sat on the map", 21, 28)},
               {heard(" Hat sat on the mat all day", 23, 30)}) ==
        " the cat sat and then the cat sat on the mat all day");
  CHECK(merged({heard(" one two three four", 22, 28)}, {heard(" tree for five six", 24.5, 30.5)}) ==
        " one two three for five six");
}

TEST_CASE("windows cover all speech, fit the encoder, and overlap only where there is no pause") {
  constexpr int kFrame = VoiceActivity::kFrame;
  std::mt19937 random(3);
  scripted::Detector detector;
  int overlaps = 0;
  for (int trial = 0; trial < 60; ++trial) {
    std::vector<float> audio;
    for (int run = 0; run < 12; ++run) {
      const size_t frames = 3 + random() % (random() % 4 == 0 ? 1500 : 80);
      audio.insert(audio.end(), frames * kFrame, static_cast<float>((run + trial) % 2));
    }
    Options options;
    options.vad_filter = trial % 3 != 0;
    options.multilingual = trial % 5 == 0;
    WindowSplitter splitter(detector, options, 0);
    std::vector<AudioWindow> windows;
    for (std::span<const float> rest = audio; !splitter.exhausted();) {
      const size_t count = std::min<size_t>(rest.size(), random() % 50000);
      splitter.push(rest.first(count));
      rest = rest.subspan(count);
      if (rest.empty()) splitter.end();
      while (std::optional<AudioWindow> window = splitter.next())
        windows.push_back(std::move(*window));
    }

    int64_t covered = 0;
    const auto check_skipped = [&](int64_t end) {
      REQUIRE(end >= covered);
      CHECK((options.vad_filter ? std::count(audio.begin() + covered, audio.begin() + end, 1.0F)
                                : end - covered) == 0);
    };
    for (const AudioWindow& window : windows) {
      check_skipped(window.start);
      CHECK(window.samples.size() <= 30 * kSampleRate);
      CHECK(std::equal(window.samples.begin(), window.samples.end(), audio.begin() + window.start));
      covered = window.start + std::ssize(window.samples) - window.overlap;
      overlaps += window.overlap > 0;
      if (covered < std::ssize(audio) && window.overlap == 0) CHECK(audio[covered] == 0);
    }
    check_skipped(std::ssize(audio));
  }
  CHECK(overlaps > 0);
}

}  // namespace
}  // namespace harken
