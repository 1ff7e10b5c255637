// Batch-invariant logits, which drafting and batching rely on: a token's logits depend on its own
// history and nothing else.

#include "support.h"

namespace harken {
namespace {

using testing::same_bits;
using Tokens = std::vector<int>;
using Audio = std::shared_ptr<const EncodedAudio>;

struct Bench {
  std::shared_ptr<WhisperModel> model;
  Call call{model->engine(), kBulk};
  Audio a = encode_window(call, testing::clip("a"), true);
  Audio b = encode_window(call, testing::clip("word"), true);
  StepResults results;
  std::mt19937 random{7};

  Tokens draw(size_t count) {
    Tokens tokens(count);
    for (int& token : tokens)
      token = static_cast<int>(random() % model->bundle().vocabulary().size);
    return tokens;
  }

  std::vector<float> row(size_t index) const {
    const size_t size = model->bundle().vocabulary().size;
    return {results.logits.data() + index * size, results.logits.data() + (index + 1) * size};
  }

  std::vector<float> feed(Slot& slot, int token) {
    const StepRow one{.slot = &slot, .token = token};
    model->engine().step({&one, 1}, results, call.yield);
    return row(0);
  }

  // The logits after each token, fed one at a time into a slot of their own.
  std::vector<std::vector<float>> alone(const Audio& audio, const Tokens& tokens) {
    const auto slot = model->engine().backend().open_slot(audio);
    std::vector<std::vector<float>> logits;
    logits.reserve(tokens.size());
    for (const int token : tokens) logits.push_back(feed(*slot, token));
    return logits;
  }
};

TEST_CASE("logits are bit-identical however tokens are grouped into steps and batches") {
  for (const char* precision : {"int8", "fp16", "fp32"}) {
    Bench bench{testing::open_tiny(precision)};
    const std::vector<Audio> audio{bench.a, bench.a, bench.b};
    std::vector<Tokens> tokens;
    std::vector<std::vector<std::vector<float>>> expected;
    std::vector<std::unique_ptr<Slot>> slots;
    for (const Audio& window : audio) {
      expected.push_back(bench.alone(window, tokens.emplace_back(bench.draw(24))));
      slots.push_back(bench.model->engine().backend().open_slot(window));
    }
    CHECK_FALSE(same_bits(expected[0][0], expected[1][0]));

    while (std::ranges::any_of(slots, [](const auto& slot) { return slot->length() < 24; })) {
      std::vector<StepRow> rows;
      std::vector<const std::vector<float>*> wanted;
      for (size_t s = 0; s < slots.size(); ++s) {
        const int end = std::min<int>(24, slots[s]->length() + bench.random() % 10);
        for (int i = slots[s]->length(); i < end; ++i) {
          rows.push_back({.slot = slots[s].get(),
                          .token = tokens[s][i],
                          .wants_logits = bench.random() % 4 != 0});
          if (rows.back().wants_logits) wanted.push_back(&expected[s][i]);
        }
      }
      bench.model->engine().step(rows, bench.results, bench.call.yield);
      for (size_t i = 0; i < wanted.size(); ++i) CHECK(same_bits(bench.row(i), *wanted[i]));
    }
  }
}

TEST_CASE("logits do not depend on the number of threads" * doctest::test_suite("threads")) {
  Bench one{testing::open_tiny("int8", 1)};
  Bench three{testing::open_tiny("int8", 3)};
  const Tokens tokens = one.draw(5);
  CHECK(same_bits(one.alone(one.a, tokens).back(), three.alone(three.a, tokens).back()));
}

TEST_CASE("each node of a tree gets its own path's logits, as does a token after a kept path") {
  Bench bench{testing::open_tiny("int8")};
  for (int trial = 0; trial < 4; ++trial) {
    const auto slot = bench.model->engine().backend().open_slot(bench.a);
    const Tokens tokens = bench.draw(13);
    bench.feed(*slot, tokens[0]);
    std::vector<StepRow> rows;
    std::vector<std::vector<int>> paths{{0}};
    for (int node = 1; node < 12; ++node) {
      const int parent = static_cast<int>(bench.random() % node);
      rows.push_back({.slot = slot.get(), .token = tokens[node], .parent = parent});
      paths.push_back(paths[parent]);
      paths.back().push_back(node);
    }
    bench.model->engine().step(rows, bench.results, bench.call.yield);
    std::vector<std::vector<float>> found(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) found[i] = bench.row(i);

    const auto along = [&](const std::vector<int>& path) {
      Tokens chain;
      for (const int node : path) chain.push_back(tokens[node]);
      return bench.alone(bench.a, chain).back();
    };
    for (int node = 1; node < 12; ++node) CHECK(same_bits(found[node - 1], along(paths[node])));

    std::vector<int> kept = paths.back();
    slot->keep(1, std::span(kept).subspan(1));
    CHECK(slot->length() == std::ssize(kept));
    kept.push_back(12);
    CHECK(same_bits(bench.feed(*slot, tokens[12]), along(kept)));
  }
}

TEST_CASE("a fork outlives its origin and is not disturbed by it") {
  Bench bench{testing::open_tiny("int8")};
  const Tokens tokens = bench.draw(4);
  auto origin = bench.model->engine().backend().open_slot(bench.a);
  for (int i = 0; i < 3; ++i) bench.feed(*origin, tokens[i]);
  const auto fork = origin->fork();
  origin->keep(1, {});
  for (const int token : bench.draw(4)) bench.feed(*origin, token);
  origin.reset();
  const std::vector<float> expected = bench.alone(bench.a, tokens).back();
  CHECK(same_bits(bench.feed(*fork, tokens[3]), expected));
}

}  // namespace
}  // namespace harken
