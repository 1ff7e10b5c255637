#include "families/whisper/decode/speculation.h"

#include "families/whisper/decode/processors/token_rules.h"
#include "families/whisper/decode/search.h"
#include "families/whisper/drafters/draft_model.h"
#include "families/whisper/drafters/lookup.h"
#include "families/whisper/prompt.h"
#include "support.h"

namespace harken {
namespace {

// Grows random trees, in which each token is the true one with a given chance.
class Oracle final : public Drafter {
 public:
  Oracle(const Hypothesis& truth, double right, int vocabulary, unsigned seed)
      : truth_(truth), right_(right), any_token_(0, vocabulary - 1), random_(seed) {}

  void propose(const DraftContext& context, Draft& draft, const YieldPoint& /*yield*/) override {
    for (int tries = static_cast<int>(random_() % 24); tries > 0; --tries) {
      const int size = static_cast<int>(draft.nodes().size());
      const int parent = (random_() % 3 == 0 ? static_cast<int>(random_() % (size + 1)) : size) - 1;
      const size_t place = context.written.size() + (parent < 0 ? 0 : draft.nodes()[parent].depth);
      const bool honest = place < truth_.tokens.size() && right_(random_);
      draft.add(parent, honest ? truth_.tokens[place].id : any_token_(random_), 0.9F);
    }
  }

 private:
  const Hypothesis& truth_;
  std::bernoulli_distribution right_;
  std::uniform_int_distribution<int> any_token_;
  std::mt19937 random_;
};

struct Decoder {
  explicit Decoder(bool timestamps) : model(testing::open_tiny("int8")) {
    settings.prompt = build_prompt(
        model->bundle(), {.language = std::ranges::find(model->bundle().vocabulary().languages,
                                                        "en", &Language::code)
                                          ->token,
                          .timestamps = timestamps});
    const Vocabulary& vocabulary = model->bundle().vocabulary();
    settings.processors = token_rules(vocabulary, vocabulary.suppressed, timestamps);
    settings.word_times = true;
  }

  // Also fills `counters`, which has the number of steps.
  Hypothesis run(const std::function<void(Speculation&)>& equip = [](Speculation&) {}) {
    const std::unique_ptr<Search> search = start_search(model->engine(), audio, settings);
    equip(search->speculation());
    model->engine().profiler().start();
    call.decode(*search);
    counters = model->engine().profiler().stop().counters;
    return search->best();
  }

  std::shared_ptr<WhisperModel> model;
  Call call{model->engine(), kBulk};
  std::shared_ptr<const EncodedAudio> audio = encode_window(call, testing::clip("a"), true);
  SearchSettings settings;
  decltype(Profile::counters) counters;
};

void check_identical(const Hypothesis& drafted, const Hypothesis& plain) {
  REQUIRE(drafted.tokens.size() == plain.tokens.size());
  CHECK(drafted.ending == plain.ending);
  for (size_t i = 0; i < plain.tokens.size(); ++i) {
    CHECK(drafted.tokens[i].id == plain.tokens[i].id);
    CHECK(drafted.tokens[i].logprob == plain.tokens[i].logprob);
    CHECK(
        testing::same_bits(drafted.tokens[i].attention->scores, plain.tokens[i].attention->scores));
  }
}

void check_oracles(Decoder& decoding) {
  const Hypothesis plain = decoding.run();
  const auto length = std::ssize(plain.tokens);
  REQUIRE(decoding.counters["steps"] == length);
  for (unsigned seed = 0; seed < 6; ++seed) {
    const double right = std::array{1.0, 0.0, 0.7}[seed % 3];
    check_identical(decoding.run([&](Speculation& speculation) {
      speculation.add_unconditionally(
          std::make_unique<Oracle>(plain, right, decoding.model->bundle().vocabulary().size, seed));
    }),
                    plain);
    CHECK(decoding.counters["tokens"] == length);
    CHECK((decoding.counters["steps"] < length) == (right > 0));
  }
}

TEST_CASE("right, wrong and random drafts leave tokens, scores and alignment unchanged") {
  for (const bool timestamps : {true, false}) {
    Decoder decoding(timestamps);
    check_oracles(decoding);
  }
}

TEST_CASE("drafts stop at the decoder's last position") {
  Decoder decoding(false);
  Prompt& prompt = decoding.settings.prompt;
  const std::vector<int> filler =
      decoding.model->bundle().tokenizer().encode(" It was a fine day.");
  const int positions = decoding.model->bundle().architecture().text_positions;
  for (size_t i = 0; std::ssize(prompt.tokens) < positions - 10; ++i, ++prompt.start_index) {
    prompt.tokens.insert(
        prompt.tokens.begin() + i,
        i == 0 ? decoding.model->bundle().vocabulary().previous : filler[i % filler.size()]);
  }
  // Suppress the end token, so that decoding reaches the limit whatever this prompt leads to.
  const Vocabulary& vocabulary = decoding.model->bundle().vocabulary();
  decoding.settings.processors = token_rules(vocabulary, {&vocabulary.end, 1}, false);
  REQUIRE(decoding.run().ending == Ending::token_limit);
  check_oracles(decoding);
}

TEST_CASE("a prefix gives the same result as if the decoder had written it") {
  Decoder decoding(false);
  const Hypothesis plain = decoding.run();
  for (const DecodedToken& token : std::span(plain.tokens).first(7)) {
    decoding.settings.prefix.push_back({token.id, token.logprob});
  }
  check_identical(decoding.run(), plain);
  CHECK(decoding.counters["steps"] == std::ssize(plain.tokens) - 7);
}

TEST_CASE("a confident but wrong drafter soon gets no rows, and a right one keeps them") {
  Decoder decoding(true);
  const Hypothesis plain = decoding.run();
  const auto rows_drafted = [&](const char* name, double right) {
    int64_t rows = 0;
    for (unsigned window = 0; window < 12; ++window) {
      decoding.run([&](Speculation& speculation) {
        speculation.add(name, std::make_unique<Oracle>(plain, right, 50000, window));
      });
      if (window >= 2) rows += decoding.counters["drafted_tokens"];
    }
    return static_cast<double>(rows) / 10 / static_cast<double>(plain.tokens.size());
  };
  CHECK(rows_drafted("wrong", 0) < 0.5);
  CHECK(rows_drafted("right", 1) > 0.5);
}

TEST_CASE("step costs are found from noisy times") {
  const StepCosts truth{8e-3, 1e-3, 3e-3};
  StepCosts costs;
  std::mt19937 random(1);
  std::lognormal_distribution<double> noise(0, 0.1);
  for (int step = 0; step < 3000; ++step) {
    const int sequences = 1 + static_cast<int>(random() % 4);
    const int drafted = static_cast<int>(random() % 8);
    const double stall = step % 50 == 0 ? 20 : 1;
    costs.observe(sequences, drafted, truth.seconds(sequences, drafted) * noise(random) * stall);
  }
  CHECK(costs.row / truth.row == doctest::Approx(1).epsilon(0.1));
  CHECK(costs.seconds(1, 0) / truth.seconds(1, 0) == doctest::Approx(1).epsilon(0.1));
}

TEST_CASE("a script gives its longest match, and among equals the next one") {
  const LookupText script({1, 2, 3, 9, 2, 3, 8, 1, 2, 3, 7});
  CHECK(script.match(std::array{9, 2, 3}, 0).next == 6);
  CHECK(script.match(std::array{1, 2, 3}, 0).next == 3);
  CHECK(script.match(std::array{1, 2, 3}, 5).next == 10);
  CHECK(script.match(std::array{5, 2, 3}, 4).length == 2);
  CHECK(script.match(std::array{3, 5}, 0).length == 0);
}

TEST_CASE("ids that large-v3 moved keep their meaning") {
  const Vocabulary older{51865, 50257, 50258, 50358, 50359,
                         50361, 50362, 50363, 50364, {{"su", 50357}}};
  const Vocabulary v3{51866, 50257, 50258, 50359, 50360,
                      50362, 50363, 50364, 50365, {{"su", 50357}, {"yue", 50358}}};
  for (const auto& [old_id, new_id] : {std::pair(440, 440),
                                       {50257, 50257},
                                       {50258, 50258},
                                       {50357, 50357},
                                       {50358, 50359},
                                       {50359, 50360},
                                       {50361, 50362},
                                       {50363, 50364},
                                       {50364, 50365},
                                       {51864, 51865}}) {
    CHECK(translate_token(old_id, older, v3) == new_id);
    CHECK(translate_token(new_id, v3, older) == old_id);
  }
  CHECK(!translate_token(50358, v3, older));
}

}  // namespace
}  // namespace harken
