#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <utility>

#include "base/error.h"
#include "speakers/best_path.h"
#include "speakers/sampler.h"
#include "speakers/turns.h"

namespace harken {
namespace {

std::vector<float> tone(double hertz, double seconds) {
  std::vector<float> samples(to_samples(seconds));
  for (size_t i = 0; i < samples.size(); ++i) {
    samples[i] = 0.1 * std::sin(6.283185307 * hertz * to_seconds(i));
  }
  return samples;
}

// Its embedding is the sum of the squared features over time, which tells tones apart.
class SpectrumModel : public Network {
 public:
  explicit SpectrumModel(std::vector<int64_t> shape = {-1, -1, 40}) : shape_(std::move(shape)) {}

  std::vector<Tensor> run(std::span<const Tensor> inputs) override {
    const auto& [shape, values] = inputs.front();
    for (size_t axis = 0; axis < 3; ++axis) {
      CHECK((shape_[axis] < 0 || shape_[axis] == shape[axis]));
    }
    Tensor output{{shape[0], shape[2]}, std::vector<float>(shape[0] * shape[2])};
    for (size_t i = 0; i < values.size(); ++i) {
      output.values[i / (shape[1] * shape[2]) * shape[2] + i % shape[2]] += values[i] * values[i];
    }
    if (spoil) spoil(output);
    return {output};
  }
  std::vector<int64_t> input_shape(size_t /*index*/) const override { return shape_; }
  std::string metadata(const std::string& /*key*/) const override { return ""; }

  std::function<void(Tensor&)> spoil;

 private:
  std::vector<int64_t> shape_;
};

// A chunk from time 0, from pairs of the speakers' bits and the seconds that they last.
Chunk chunk_of(const std::vector<std::pair<int, double>>& parts) {
  Chunk chunk;
  for (const auto& [speakers, seconds] : parts) {
    chunk.speakers.insert(chunk.speakers.end(), to_samples(seconds) / Chunk::kFrameSamples,
                          speakers);
  }
  return chunk;
}

std::vector<std::vector<double>> in_tenths(const std::vector<VoiceSpan>& spans) {
  std::vector<std::vector<double>> rows;
  rows.reserve(spans.size());
  for (const auto& [time, voice] : spans) {
    rows.push_back({std::round(10 * time.start) / 10, std::round(10 * time.end) / 10, 1.0 * voice});
  }
  return rows;
}

std::vector<VoiceSample> sample_tone(Network& model) {
  const std::vector<float> samples = tone(300, 5);
  VoiceSampler sampler(model);
  return sampler.sample({0, samples, {}}, sampler.plan(chunk_of({{1, 5}}), {0, 5}));
}

struct FeatureValue {
  int frame;
  int band;
  double value;
};

void check_features(SpeakerFeatures::Kind kind, const std::vector<FeatureValue>& expected) {
  std::vector<float> chirp(1200);
  for (size_t i = 0; i < chirp.size(); ++i) {
    chirp[i] = 0.3 * std::sin(0.001 * i * i) + 0.1 * std::sin(0.2 * i) + 0.05;
  }
  const SpeakerFeatures features(kind);
  const std::vector<float> values = features.compute(chirp);
  REQUIRE(values.size() == static_cast<size_t>(6 * features.bands()));
  for (const FeatureValue& point : expected) {
    CHECK(values[point.frame * features.bands() + point.band] ==
          doctest::Approx(point.value).epsilon(1e-3).scale(0));
  }
}

}  // namespace

TEST_CASE("speaker features: the filter bank matches kaldi-native-fbank's") {
  check_features(SpeakerFeatures::Kind::kaldi_fbank, {{0, 0, 1.84},
                                                      {0, 20, 6.2607},
                                                      {1, 9, 1.2396},
                                                      {2, 45, 5.8247},
                                                      {3, 60, 6.0068},
                                                      {5, 79, 1.8773}});
}

TEST_CASE("speaker features: mel power matches the spectrogram of Transformers") {
  check_features(
      SpeakerFeatures::Kind::mel_power,
      {{0, 0, 0.01676}, {0, 6, 0.10094}, {1, 20, 0.1674}, {3, 30, 0.11182}, {5, 36, 0.0080662}});
}

TEST_CASE("speaker features: digital silence gives zeros") {
  for (const auto kind : {SpeakerFeatures::Kind::mel_power, SpeakerFeatures::Kind::kaldi_fbank}) {
    const std::vector<float> values = SpeakerFeatures(kind).compute(std::vector<float>(1600));
    CHECK(std::ranges::all_of(values, [](float value) { return std::abs(value) < 1e-5; }));
  }
}

TEST_CASE("excerpts cover all that one person says alone, and hold nothing else") {
  constexpr int64_t kLength = 25840;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int trial = 0; trial < 50; ++trial) {
    Chunk chunk{.start = 1000};
    double alone = 0;
    for (int part = 0; part < 8; ++part) {
      const int frames = 13 + static_cast<int>(random() % 150);
      const auto speakers = static_cast<uint8_t>(random() % 7);
      chunk.speakers.insert(chunk.speakers.end(), frames, speakers);
      alone += std::has_single_bit(speakers) ? to_seconds(frames * Chunk::kFrameSamples) : 0;
    }
    double last_end = 0;
    for (const auto& [begin, end, own] : plan_excerpts(chunk, {0, 100}, kLength)) {
      CHECK(end - begin <= kLength);
      const auto first = chunk.speakers.begin() + chunk.frame_at(to_seconds(begin));
      const auto last = chunk.speakers.begin() + chunk.frame_at(to_seconds(end));
      CHECK(std::has_single_bit(*first));
      CHECK(std::count(first, last, *first) == last - first);
      CHECK(last_end <= own.start);
      alone -= own.end - own.start;
      last_end = own.end;
    }
    CHECK(alone == doctest::Approx(0));
  }
}

TEST_CASE("the best path scores as much as any path, whatever the sign of the costs") {
  constexpr int kSteps = 5;
  constexpr int kStates = 3;
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<float> costs(kSteps);
    std::vector<float> scores(size_t{kSteps} * kStates);
    for (float& cost : costs) cost = static_cast<float>(random() % 9) - 3;
    for (float& score : scores) score = static_cast<float>(random() % 9);
    const auto score = [&](size_t step, int state) { return scores[step * kStates + state]; };
    const auto total = [&](const std::vector<int>& path) {
      float sum = score(0, path[0]);
      for (int i = 1; i < kSteps; ++i)
        sum += score(i, path[i]) - (path[i] != path[i - 1] ? costs[i] : 0);
      return sum;
    };
    float best = 0;
    for (int code = 0; code < 243; ++code) {
      best =
          std::max(best, total({code % 3, code / 3 % 3, code / 9 % 3, code / 27 % 3, code / 81}));
    }
    CHECK(total(best_path(costs, kStates, score)) == best);
  }
}

TEST_CASE("overlap has two voices, even if one of them is never heard alone in the chunk") {
  const Chunk chunk = chunk_of({{0b001, 2}, {0b011, 1}, {0b010, 2}, {0b110, 1}, {0b010, 1}});
  const std::vector<VoiceSample> samples{{{0.1, 1.9}}, {{3.1, 4.9}}, {{6, 6.9}}, {{8, 9}}};
  std::vector<VoiceSpan> spans;
  add_voice_spans(chunk, {0, 10}, samples, std::vector{5, 6, 6, 7}, spans);
  CHECK(in_tenths(spans) == std::vector<std::vector<double>>{{0, 3, 5}, {2, 7, 6}, {5, 6, 7}});
}

TEST_CASE("turns bridge brief pauses, but not another voice's reply") {
  const std::vector<VoiceSpan> spans{{{0, 1}, 7},   {{0.2, 0.6}, 2}, {{1.5, 2}, 7},
                                     {{2, 2.6}, 2}, {{2.7, 4}, 7},   {{9, 10}, 7}};
  CHECK(in_tenths(join_turns(spans)) ==
        std::vector<std::vector<double>>{
            {0, 2, 7}, {0.2, 0.6, 2}, {2, 2.6, 2}, {2.7, 4, 7}, {9, 10, 7}});
}

TEST_CASE("a lone word takes the voice that overlaps it most, or else the nearest") {
  const std::vector<VoiceSpan> spans{{{1, 2}, 0}, {{2, 3}, 1}, {{5, 6}, 3}};
  const auto voice_at = [&](double start, double end) {
    return voices_of_words(spans, std::vector<SpokenWord>{{{start, end}, " a"}}).front();
  };
  CHECK(voice_at(0, 0.2) == 0);
  CHECK(voice_at(1.7, 2.1) == 0);
  CHECK(voice_at(1.9, 2.3) == 1);
  CHECK(voice_at(2.5, 2.5) == 1);
  CHECK(voice_at(3.5, 3.7) == 1);
  CHECK(voice_at(4.3, 4.5) == 3);
  CHECK(voice_at(60, 61) == 3);
}

TEST_CASE("where two speak at once, the voice changes between sentences") {
  const std::vector<VoiceSpan> spans{{{0, 4}, 0}, {{1, 5}, 1}};
  for (int last = 0; last < 4; ++last) {
    std::vector<SpokenWord> words;
    std::vector<int> expected;
    for (int i = 0; i < 5; ++i) {
      words.push_back({{1.0 * i, i + 1.0}, i == last ? " so." : " so"});
      expected.push_back(i > last ? 1 : 0);
    }
    CHECK(voices_of_words(spans, words) == expected);
  }
}

TEST_CASE("telephone audio is told from wideband, however quiet") {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed)
  for (const float level : {1.0F, 1e-4F}) {
    std::vector<float> samples = tone(500, 1);
    for (float& sample : samples) sample = level * (sample + 1e-4F * (random() % 101 - 50.0F));
    BandwidthMeter wide;
    BandwidthMeter narrow;
    wide.add(samples);
    narrow.add(telephone_band(samples));
    CHECK(!wide.is_narrowband());
    CHECK(narrow.is_narrowband());
  }
}

TEST_CASE("a speaker model may fix any of its axes") {
  for (const std::vector<int64_t>& shape :
       {std::vector<int64_t>{-1, -1, 40}, {1, -1, 40}, {4, 100, 40}}) {
    SpectrumModel model(shape);
    const std::vector<VoiceSample> samples = sample_tone(model);
    REQUIRE(samples.size() == 3);
    CHECK(dot_product(samples.front().embedding, samples.back().embedding) ==
          doctest::Approx(1).epsilon(1e-3));
  }
}

TEST_CASE("an unsuitable speaker or segmentation model is an error") {
  SpectrumModel takes_samples({-1, -1});
  CHECK_THROWS_AS(VoiceSampler{takes_samples}, Error);

  SpectrumModel model;
  CHECK_THROWS_AS(Segmenter{&model}, Error);
  model.spoil = [](Tensor& output) { output.values[0] = std::numeric_limits<float>::quiet_NaN(); };
  CHECK_THROWS_AS(sample_tone(model), Error);
  model.spoil = [](Tensor& output) { output.shape = {output.shape[0], 4, 10}; };
  CHECK_THROWS_AS(sample_tone(model), Error);
}

}  // namespace harken
