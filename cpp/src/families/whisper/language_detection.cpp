#include "families/whisper/language_detection.h"

#include <algorithm>
#include <cmath>

#include "engine/distribution.h"

namespace harken {
namespace {

// One step, after the start token.
class LanguageTask final : public Task {
 public:
  LanguageTask(Engine& engine, std::shared_ptr<const EncodedAudio> audio,
               std::span<const Language> candidates)
      : engine_(engine),
        audio_(std::move(audio)),
        slot_(engine.backend().open_slot(audio_)),
        start_token_(whisper_bundle(engine).vocabulary().start),
        candidates_(candidates) {}

  Engine& engine() const override { return engine_; }
  const EncodedAudio& audio() const override { return *audio_; }
  bool started() const override { return done(); }
  bool done() const override { return !logits_.empty(); }
  const char* first_stage() const override { return "language"; }
  void add_rows(std::vector<StepRow>& rows) override {
    rows.push_back({.slot = slot_.get(), .token = start_token_});
  }

  void advance(StepOutput output) override {
    for (const Language& language : candidates_) logits_.push_back(output.logits[language.token]);
  }

  const std::vector<float>& logits() const { return logits_; }

 private:
  Engine& engine_;
  std::shared_ptr<const EncodedAudio> audio_;
  std::unique_ptr<Slot> slot_;
  int start_token_;
  std::span<const Language> candidates_;
  std::vector<float> logits_;
};

std::vector<float> softmax(std::vector<float> scores) {
  const float normaliser = distribution_of(scores).normaliser;
  for (float& score : scores) score = std::exp(score - normaliser);
  return scores;
}

}  // namespace

std::vector<float> language_probabilities(Engine& engine, std::shared_ptr<const EncodedAudio> audio,
                                          std::span<const Language> candidates, Call& call) {
  LanguageTask task(engine, std::move(audio), candidates);
  call.decode(task);
  return softmax(task.logits());
}

std::vector<float> heard_languages(const WhisperBundle& bundle, const Search& search,
                                   std::span<const Language> candidates) {
  const std::vector<Language>& all = bundle.vocabulary().languages;
  std::vector<float> logits;
  for (const Language& language : candidates) {
    logits.push_back(
        search.language_logits()[std::ranges::find(all, language.token, &Language::token) -
                                 all.begin()]);
  }
  return softmax(std::move(logits));
}

}  // namespace harken
