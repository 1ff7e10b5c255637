#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <random>
#include <set>
#include <utility>

#include "audio/sample_rate.h"
#include "base/error.h"
#include "speakers/diarizer.h"
#include "speakers/excerpts.h"

namespace harken {
namespace {

constexpr VoiceScale kScale{
    .same_group = 0.45F, .same_speaker = 0.6F, .noise_seconds = 1.5F, .change_cost = 0.25F};
constexpr size_t kDimensions = 100;

void never_cancel() {}

// Samples of synthetic speakers, each of whom has an axis of their own, under noise as strong as
// the voice. Only the generator's raw numbers are used, since distributions differ between
// libraries.
class Conversation {
 public:
  explicit Conversation(unsigned seed) : random_(seed) {}

  // `kinship` is how much of speaker 0's voice is mixed in.
  void say(int speaker, int sample_count, double seconds_each = 0.8, float kinship = 0) {
    for (int i = 0; i < sample_count; ++i) {
      std::vector<float> embedding(kDimensions);
      for (float& value : embedding) value = (below(2001) - 1000) * 0.00015F;
      embedding[speaker] += 1;
      embedding[0] += kinship;
      const float length = std::sqrt(embedding_dot(embedding, embedding));
      for (float& value : embedding) value /= length;
      samples.push_back({{now_, now_ + seconds_each}, static_cast<float>(seconds_each), embedding});
      truth.push_back(speaker);
      now_ += seconds_each;
    }
  }

  void pause() { now_ += 0.5; }

  void chat(int speakers, int turns) {
    for (int turn = 0; turn < turns; ++turn) {
      say(turn < speakers ? turn : below(speakers), 4 + below(12));
      if (below(2) == 0) pause();
    }
  }

  std::vector<int> cluster(SpeakerCount count = {}) const {
    return cluster_speakers(samples, kScale, count, never_cancel);
  }

  std::vector<VoiceSample> samples;
  std::vector<int> truth;

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }

  std::mt19937 random_;
  double now_ = 0;
};

std::vector<int> by_first_appearance(std::vector<int> labels) {
  std::map<int, int> numbers;
  for (int& label : labels) {
    label = numbers.try_emplace(label, static_cast<int>(numbers.size())).first->second;
  }
  return labels;
}

int distinct(const std::vector<int>& labels) {
  return static_cast<int>(std::set(labels.begin(), labels.end()).size());
}

std::vector<float> tone(double hertz, double seconds) {
  std::vector<float> samples(to_samples(seconds));
  for (size_t i = 0; i < samples.size(); ++i) {
    samples[i] = 0.1 * std::sin(6.283185307 * hertz * to_seconds(i));
  }
  return samples;
}

std::vector<float> all_speech(const std::vector<float>& samples) {
  std::vector<float> speech((samples.size() + 511) / 512, 1.0F);
  return speech;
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

void add_tone(Diarizer& diarizer, double start, double seconds, double hertz) {
  const std::vector<float> samples = tone(hertz, seconds);
  diarizer.add(start, samples, all_speech(samples));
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

TEST_CASE("excerpts partition all the speech and never cross a pause") {
  constexpr size_t kLength = 25840;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<float> speech;
    size_t spoken = 0;
    for (int phrase = 0; phrase < 5; ++phrase) {
      const size_t frames = 7 + random() % 200;
      speech.insert(speech.end(), 6 + random() % 20, 0.1F);
      speech.insert(speech.end(), frames, 0.9F);
      spoken += frames * 512;
    }
    const size_t missing = random() % 512;
    const size_t sample_count = speech.size() * 512 - missing;

    size_t owned = 0;
    size_t last_end = 0;
    for (const SpeechExcerpt& excerpt : plan_excerpts(speech, sample_count, kLength)) {
      REQUIRE(excerpt.end <= sample_count);
      CHECK(excerpt.end - excerpt.begin <= kLength);
      CHECK(*std::min_element(speech.begin() + excerpt.begin / 512,
                              speech.begin() + (excerpt.end + 511) / 512) > 0.5F);
      CHECK(last_end <= excerpt.own_begin);
      CHECK(excerpt.own_begin < excerpt.own_end);
      owned += excerpt.own_end - excerpt.own_begin;
      last_end = excerpt.own_end;
    }
    CHECK(owned == spoken - missing);
  }
}

TEST_CASE("clustering recovers planted speakers and their count") {
  for (int seed = 0; seed < 32; ++seed) {
    CAPTURE(seed);
    const int speakers = 1 + seed % 8;
    Conversation conversation(seed);
    conversation.chat(speakers, 30);
    CHECK(by_first_appearance(conversation.cluster()) == conversation.truth);
    CHECK(by_first_appearance(conversation.cluster({speakers, speakers})) == conversation.truth);
  }
}

TEST_CASE("clustering honours a count or a range that the voices contradict") {
  for (int seed = 0; seed < 6; ++seed) {
    Conversation conversation(seed);
    conversation.chat(4, 16);
    for (int count = 1; count <= 7; ++count) {
      CHECK(distinct(conversation.cluster({count, count})) == count);
    }
    CHECK(distinct(conversation.cluster({2, 3})) == 3);
    CHECK(distinct(conversation.cluster({2, 9})) == 4);
    CHECK(distinct(conversation.cluster({6, 9})) == 6);
  }
}

TEST_CASE("a given count separates voices that would pass for one") {
  for (int seed = 0; seed < 8; ++seed) {
    Conversation conversation(seed);
    for (int turn = 0; turn < 8; ++turn) {
      conversation.say(turn % 2, 10, 0.8, turn % 2 * 1.0F);
      conversation.pause();
    }
    REQUIRE(distinct(conversation.cluster()) == 1);
    CHECK(by_first_appearance(conversation.cluster({2, 2})) == conversation.truth);
  }
}

TEST_CASE("there are never more speakers than samples, even identical ones") {
  Conversation conversation(0);
  CHECK(conversation.cluster({2, 2}).empty());
  conversation.say(0, 3);
  for (VoiceSample& sample : conversation.samples) {
    sample.embedding = conversation.samples.front().embedding;
  }
  CHECK(distinct(conversation.cluster()) == 1);
  CHECK(distinct(conversation.cluster({5, 5})) == 3);
}

TEST_CASE("a one-word reply keeps its speaker, and a stray sound does not become a speaker") {
  Conversation conversation(0);
  conversation.chat(2, 10);
  for (const auto& [speaker, samples] : {std::pair{0, 8}, {1, 1}, {0, 8}, {2, 1}, {0, 8}}) {
    conversation.pause();
    conversation.say(speaker, samples, 0.3);
  }
  const std::vector<int> labels = by_first_appearance(conversation.cluster());
  CHECK(distinct(labels) == 2);
  CHECK(labels[labels.size() - 18] == 1);
  CHECK(labels[labels.size() - 17] == 0);
}

TEST_CASE("speakers keep their numbers over hours, and a latecomer is found") {
  Conversation conversation(0);
  conversation.chat(5, 1000);
  conversation.say(5, 25);
  conversation.chat(5, 50);
  REQUIRE(conversation.samples.back().time.end > 2 * 3600);
  CHECK((by_first_appearance(conversation.cluster()) == conversation.truth));
}

TEST_CASE("clustering can be cancelled midway, and refuses an empty range") {
  Conversation conversation(0);
  conversation.chat(3, 100);
  int calls = 0;
  const auto cancel = [&] {
    if (++calls == 5) throw Error(ErrorKind::cancelled, "stop");
  };
  CHECK_THROWS_WITH(cluster_speakers(conversation.samples, kScale, {}, cancel), "stop");
  CHECK_THROWS_AS(conversation.cluster({0, 2}), Error);
  CHECK_THROWS_AS(conversation.cluster({3, 2}), Error);
}

TEST_CASE("turns bridge brief pauses and are numbered by first appearance") {
  const std::vector<SpeakerTurn> pieces{{0, 1, 7}, {1.5, 2, 7}, {2, 3, 2}, {9, 10, 2}, {10, 11, 7}};
  std::vector<std::vector<double>> found;
  for (const SpeakerTurn& turn : join_turns(pieces)) {
    found.push_back({turn.start, turn.end, 1.0 * turn.speaker});
  }
  CHECK(found == std::vector<std::vector<double>>{{0, 2, 0}, {2, 3, 1}, {9, 10, 1}, {10, 11, 0}});
}

TEST_CASE("a word takes the turn that overlaps it most, or else the nearest") {
  const std::vector<SpeakerTurn> turns{{1, 2, 0}, {2, 3, 1}, {5, 6, 2}};
  CHECK(speaker_of_word(turns, {0, 0.2}) == 0);
  CHECK(speaker_of_word(turns, {1.7, 2.1}) == 0);
  CHECK(speaker_of_word(turns, {1.9, 2.3}) == 1);
  CHECK(speaker_of_word(turns, {1.5, 5.5}) == 1);
  CHECK(speaker_of_word(turns, {2.5, 2.5}) == 1);
  CHECK(speaker_of_word(turns, {3.5, 3.7}) == 1);
  CHECK(speaker_of_word(turns, {4.3, 4.5}) == 2);
  CHECK(speaker_of_word(turns, {60, 61}) == 2);
}

TEST_CASE("the diarizer labels words across stretches, whichever axes the model fixes") {
  for (const std::vector<int64_t>& shape :
       {std::vector<int64_t>{-1, -1, 40}, {1, -1, 40}, {4, 100, 40}}) {
    SpectrumModel model(shape);
    Diarizer diarizer(model);
    add_tone(diarizer, 100, 20, 300);
    add_tone(diarizer, 121, 5, 2000);
    add_tone(diarizer, 130, 0.4, 300);
    const std::vector<TimeSpan> words{{99.9, 100.2}, {120.9, 121.3}, {126, 126}, {130.1, 130.5}};
    const Diarizer::Labels labels = diarizer.finish(words, {}, never_cancel);
    CHECK(labels.word_speakers == std::vector{0, 1, 1, 0});
    REQUIRE(labels.turns.size() == 3);
    CHECK(labels.turns[1].start == doctest::Approx(121));
    CHECK(labels.turns[1].end == doctest::Approx(126));
  }
}

TEST_CASE("words get a speaker even if no speech was detected") {
  SpectrumModel model;
  Diarizer diarizer(model);
  diarizer.add(0, tone(300, 1), std::vector<float>(32, 0.1F));
  diarizer.add(1, {}, {});
  CHECK(diarizer.finish({}, {}, never_cancel).turns.empty());
  const std::vector<TimeSpan> words{{0.1, 0.4}, {0.5, 0.9}};
  const Diarizer::Labels labels = diarizer.finish(words, {2, 2}, never_cancel);
  CHECK(labels.word_speakers == std::vector{0, 0});
  CHECK(labels.turns.size() == 1);
}

TEST_CASE("an unsuitable speaker model is an error") {
  SpectrumModel takes_samples({-1, -1});
  CHECK_THROWS_AS(Diarizer{takes_samples}, Error);

  SpectrumModel model;
  Diarizer diarizer(model);
  model.spoil = [](Tensor& output) { output.values[0] = std::numeric_limits<float>::quiet_NaN(); };
  CHECK_THROWS_AS(add_tone(diarizer, 0, 2, 300), Error);
  model.spoil = [](Tensor& output) { output.shape = {output.shape[0], 4, 10}; };
  CHECK_THROWS_AS(add_tone(diarizer, 2, 2, 300), Error);
}

}  // namespace harken
