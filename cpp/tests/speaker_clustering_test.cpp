#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <set>
#include <utility>

#include "base/error.h"
#include "speakers/history.h"

namespace harken {
namespace {

constexpr VoiceScale kScale{
    .usual_likeness = 0.6F, .same_speaker = 0.35F, .known_speaker = 0.6F, .known_among_100 = 0.99F};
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
      const float length = std::sqrt(dot_product(embedding, embedding));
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
    return cluster_speakers(samples, chunks, kScale, count, {}, never_cancel).voice_of;
  }

  std::vector<VoiceSample> samples;
  std::vector<LocalLabels> chunks;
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

}  // namespace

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
      conversation.say(turn % 2, 10, 0.8, turn % 2 * 0.8F);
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

TEST_CASE("one person in two settings is one speaker, however long they speak in each") {
  for (const int samples : {10, 100, 1000}) {
    Conversation conversation(0);
    conversation.say(0, samples);
    conversation.say(1, samples, 0.8, 1.3F);
    CHECK(distinct(conversation.cluster()) == 1);
  }
}

TEST_CASE("a person's brief replies, which are less like any sample, are not another speaker") {
  Conversation conversation(0);
  for (int turn = 0; turn < 20; ++turn) {
    conversation.say(0, 4);
    conversation.pause();
    conversation.say(1, 1, 0.8, 0.62F);
    conversation.samples.back().evidence /= 2;
    conversation.pause();
  }
  CHECK(distinct(conversation.cluster()) == 1);
}

TEST_CASE("clustering can be cancelled midway, and refuses an empty range") {
  Conversation conversation(0);
  conversation.chat(3, 100);
  int calls = 0;
  const auto cancel = [&] {
    if (++calls == 5) throw Error(ErrorKind::cancelled, "stop");
  };
  CHECK_THROWS_WITH(cluster_speakers(conversation.samples, {}, kScale, {}, {}, cancel), "stop");
  CHECK_THROWS_AS(conversation.cluster({0, 2}), Error);
  CHECK_THROWS_AS(conversation.cluster({3, 2}), Error);
}

TEST_CASE("the segmentation network separates voices that would pass for one") {
  Conversation conversation(0);
  for (int turn = 0; turn < 8; ++turn) conversation.say(turn % 2, 10, 0.8, turn % 2 * 0.72F);
  REQUIRE(distinct(conversation.cluster()) == 1);
  for (size_t first = 0; first + 12 <= conversation.samples.size(); first += 6) {
    LocalLabels& labels = conversation.chunks.emplace_back();
    for (size_t i = first; i < first + 12; ++i) labels.push_back({i, conversation.truth[i]});
  }
  CHECK(by_first_appearance(conversation.cluster()) == conversation.truth);
}

TEST_CASE("counting someone who is hardly heard costs one sample, and splits no speaker") {
  for (int seed = 0; seed < 8; ++seed) {
    Conversation conversation(seed);
    conversation.chat(2, 12);
    std::map<int, int> sizes;
    for (const int label : conversation.cluster({3, 3})) ++sizes[label];
    CHECK(std::min({sizes[0], sizes[1], sizes[2]}) == 1);
  }
}

TEST_CASE("a stream's speakers keep their numbers, even after a long silence, in bounded memory") {
  Conversation conversation(0);
  conversation.chat(4, 8);
  conversation.chat(2, 40);
  conversation.say(3, 8);
  conversation.say(4, 8);
  SpeakerHistory history(20, {});
  std::vector<int> numbers;
  for (const VoiceSample& sample : conversation.samples) {
    history.hear({sample}, nullptr, kScale);
    numbers.push_back(history.speaker_of(history.voice_of().back()).number);
    history.keep_until(sample.time.end);
  }
  CHECK(history.samples().size() < numbers.size() * 2 / 3);
  // A new voice needs 3 s to be told from an odd phrase.
  for (size_t i = 3; i < numbers.size(); ++i) {
    if (conversation.truth[i - 3] == conversation.truth[i])
      CHECK(numbers[i] == conversation.truth[i]);
  }
}

TEST_CASE("a name goes to the one voice that is most like it, and not to a stranger") {
  Conversation samples(1);
  samples.say(1, 10);
  samples.say(7, 10);
  std::vector<KnownVoice> known{{.name = "Ada"}, {.name = "Absent"}};
  Voice ada;
  for (size_t i = 0; i < 10; ++i) ada.add(samples.samples[i]);
  for (const float value : ada.sum()) known[0].embedding.push_back(value / ada.length());
  known[1].embedding = samples.samples.back().embedding;
  Conversation conversation(0);
  conversation.chat(3, 12);
  Clustering found = cluster_speakers(conversation.samples, {}, kScale, {}, known, never_cancel);
  CHECK(name_voices(found.voices, kScale, known) == std::vector<std::string>{"", "Ada", ""});
  std::vector<KnownVoice> crowd = known;
  crowd.resize(100, known[1]);
  CHECK(name_voices(found.voices, kScale, crowd) == std::vector<std::string>(3));
  found.voices.push_back(ada);
  CHECK(name_voices(found.voices, kScale, known) == std::vector<std::string>{"", "", "", "Ada"});
}

}  // namespace harken
