#include <numeric>

#include "families/whisper/cpu/sample_planning.h"
#include "support.h"

namespace harken {
namespace {

std::vector<SamplePlan> plans_of(const WhisperModel& model) {
  const onnx::SilenceCache cache(model.bundle().silence_file(), model.bundle().architecture());
  return onnx::plan_samples(cache, onnx::kSampleSizes);
}

TEST_CASE("after audio of any length, a sample lies in the padding and counts all of it once") {
  for (const SamplePlan& plan : plans_of(*testing::open_tiny("int8"))) {
    REQUIRE(plan.is_valid());
    for (int frames = kLeastFrames; frames < kWindowFrames; ++frames) {
      const PaddingSample sample = plan.sample_after(frames);
      REQUIRE(sample.positions.front() >= frames);
      REQUIRE(std::reduce(sample.counts.begin(), sample.counts.end()) == kWindowFrames - frames);
    }
    CHECK(plan.sample_after(kWindowFrames).size() == 0);
  }
}

TEST_CASE("a sample and frames that are reused from the same audio change nothing") {
  for (const char* precision : {"int8", "fp32"}) {
    const auto model = testing::open_tiny(precision);
    Call call(model->engine(), kBulk);
    const SamplePlan plan = plans_of(*model).front();
    const auto encode = [&](int frames, const EncodeOptions& options) {
      const WindowShape shape{frames, plan.sample_after(frames)};
      return call.encode(window_features(model->engine(), testing::clip("thanks"), shape), options);
    };
    const auto first = encode(101, {.keep_states = true, .reusable = true});
    const std::vector<float> expected = testing::first_logits(*model, first, call);
    for (const bool reuses_sample : {false, true}) {
      const auto again = encode(101, {true, true, first.get(), 48, reuses_sample});
      CHECK(testing::same_bits(again->states(), first->states()));
      CHECK(testing::same_bits(testing::first_logits(*model, again, call), expected));
    }

    // In a longer window, the kept sample must lose the positions that the frames now cover. Its
    // keys are then those that its remaining states give.
    const auto longer = encode(700, {true, true, first.get(), 48, true});
    REQUIRE(longer->sample().size() < first->sample().size());
    const auto known = encode(700, {.known_states = longer->states()});
    const std::vector<float> found = testing::first_logits(*model, longer, call);
    const std::vector<float> wanted = testing::first_logits(*model, known, call);
    for (size_t i = 0; i < found.size(); i += 97) REQUIRE(std::abs(found[i] - wanted[i]) < 0.05);
  }
}

}  // namespace
}  // namespace harken
