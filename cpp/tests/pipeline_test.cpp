#include "jobs/file/pipeline.h"

#include "support.h"

namespace harken {
namespace {

// Imposes Core ML's limits: a few encoder lengths, and one slot with a few tokens in each step.
class FixedShapes final : public Backend {
 public:
  explicit FixedShapes(std::unique_ptr<Backend> inner) : inner_(std::move(inner)) {}

  const Capabilities& capabilities() const override { return limits_; }

  std::shared_ptr<const EncodedAudio> encode(const MelWindow& mel, const EncodeOptions& options,
                                             const YieldPoint& yield) override {
    REQUIRE(std::ranges::count(limits_.encoder_lengths, mel.frames) == 1);
    return inner_->encode(mel, options, yield);
  }

  std::unique_ptr<Slot> open_slot(std::shared_ptr<const EncodedAudio> audio) override {
    return inner_->open_slot(std::move(audio));
  }

  void step(std::span<const StepRow> rows, StepOutput output, const YieldPoint& yield) override {
    REQUIRE(std::ssize(rows) <= limits_.max_rows);
    REQUIRE(rows.front().slot == rows.back().slot);
    inner_->step(rows, output, yield);
  }

 private:
  std::unique_ptr<Backend> inner_;
  Capabilities limits_{{256, 752, kWindowFrames}, 4, 1};
};

std::vector<std::string> transcribe(const std::shared_ptr<Model>& model,
                                    const std::vector<std::string>& clips, const Options& options,
                                    size_t block = kSampleRate) {
  Pipeline::Callbacks callbacks;
  callbacks.next_source = [&, next = size_t{0}]() mutable -> std::unique_ptr<AudioSource> {
    if (next == clips.size()) return nullptr;
    return std::make_unique<testing::MemorySource>(testing::clip(clips[next++]), block);
  };
  Pipeline pipeline(model, options, callbacks);
  std::vector<std::string> texts(clips.size());
  while (const auto event = pipeline.next()) {
    if (const auto* segment = std::get_if<Segment>(&event->content)) {
      texts[event->input] += segment->text;
    }
  }
  return texts;
}

TEST_CASE("a back end with fixed shapes and one slot gives the same text") {
  const auto free = testing::open_tiny("int8");
  const auto fixed = testing::open_tiny("int8", 2, [](std::unique_ptr<Backend> inner) {
    return std::make_unique<FixedShapes>(std::move(inner));
  });
  const std::vector<std::string> clips{"a", "thanks"};
  Options options;
  CHECK(transcribe(fixed, clips, options)[1].starts_with(" Thank you"));

  // Without the silence cache both encode the same frames, so their texts must be identical.
  options.silence_cache = false;
  options.beam_size = 3;
  options.word_timestamps = true;
  options.initial_prompt = "A prompt that needs more than one step of four tokens.";
  const std::vector<std::string> expected = transcribe(free, clips, options);
  CHECK(expected[0].size() > 40);
  CHECK(transcribe(fixed, clips, options) == expected);
}

TEST_CASE("the text does not depend on the size of the audio's blocks") {
  const auto model = testing::open_tiny("int8");
  Options options;
  options.end = 45;
  const std::vector<std::string> expected = transcribe(model, {"long"}, options, 1 << 24);
  CHECK(expected[0].size() > 400);
  CHECK(transcribe(model, {"long"}, options, 777) == expected);
}

}  // namespace
}  // namespace harken
