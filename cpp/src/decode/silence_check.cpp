#include "decode/silence_check.h"

#include <algorithm>
#include <cmath>

#include "decode/search.h"

namespace harken {
namespace {

constexpr double kMaxDivergence = 0.1;  // nats a token
constexpr int kMaxTokens = 64;          // twice what the clips need
// Of the text without the cache, by token count. Wording and punctuation may differ a little.
constexpr double kMinShare = 0.75;

int text_length(const Hypothesis& hypothesis, const Vocabulary& vocabulary) {
  return static_cast<int>(std::ranges::count_if(
      hypothesis.tokens, [&](const DecodedToken& token) { return vocabulary.is_text(token.id); }));
}

// The logits before each token of `path`.
std::vector<float> logits_along(Model& model, std::shared_ptr<const EncodedAudio> audio,
                                const Prompt& prompt, const Hypothesis& path, Call& call) {
  const std::unique_ptr<Slot> slot = model.backend().open_slot(std::move(audio));
  std::vector<StepRow> rows;
  rows.reserve(prompt.tokens.size() + path.tokens.size());
  for (const int token : prompt.tokens) {
    rows.push_back({.slot = slot.get(), .token = token, .wants_logits = false});
  }
  rows.back().wants_logits = true;
  for (size_t i = 0; i + 1 < path.tokens.size(); ++i) {
    rows.push_back({.slot = slot.get(), .token = path.tokens[i].id});
  }
  StepResults results;
  model.step(rows, results, call);
  return std::move(results.logits);
}

double divergence(std::span<const float> exact_logits, std::span<const float> cached_logits) {
  const Distribution exact = distribution_of(exact_logits);
  const Distribution cached = distribution_of(cached_logits);
  double sum = 0;
  for (int token = 0; token < std::ssize(exact_logits); ++token) {
    sum += std::exp(exact.logprob(token)) * (exact.logprob(token) - cached.logprob(token));
  }
  return sum;
}

}  // namespace

void build_silence_cache(Model& model, std::span<const std::vector<float>> clips,
                         const std::filesystem::path& file, Call& call) {
  constexpr int kMarginFrames = 10;  // the convolutions smear speech a little way into the padding
  constexpr float kBlockSilence = -0.6F;  // the mel value that block encoders are trained with
  std::vector<PaddedWindow> windows;
  if (model.architecture().encoder_blocks) {
    windows.push_back({model.features(clips.front(), kWindowFrames), 0});
    std::ranges::fill(windows.back().mel.values, kBlockSilence);
  } else {
    for (const std::vector<float>& clip : clips) {
      const int audible = static_cast<int>(clip.size()) / (2 * LogMel::kHop);
      windows.push_back({model.features(clip, kWindowFrames), audible + kMarginFrames});
    }
  }
  model.backend().write_silence_cache(windows, file, call.checkpoint);
}

SilenceVerdict check_silence_cache(Model& model, std::span<const float> clip, Call& call) {
  const Vocabulary& vocabulary = model.vocabulary();
  const LogitRules rules(vocabulary, vocabulary.suppressed, true);
  PromptParts parts;
  const auto english = std::ranges::find(vocabulary.languages, "en", &Language::code);
  if (english != vocabulary.languages.end()) parts.language = english->token;
  SearchSettings settings;
  settings.prompt = build_prompt(model, parts);
  settings.rules = &rules;
  settings.max_tokens = kMaxTokens;

  const auto whole = model.encode(clip, false, call);
  const auto shortened = model.encode(clip, true, call);
  Stepper stepper;
  const Hypothesis exact = stepper.finish(model, *start_search(model, whole, settings), call);
  const Hypothesis cached = stepper.finish(model, *start_search(model, shortened, settings), call);

  const std::vector<float> exact_logits = logits_along(model, whole, settings.prompt, exact, call);
  const std::vector<float> cached_logits =
      logits_along(model, shortened, settings.prompt, exact, call);
  const size_t size = vocabulary.size;
  SilenceVerdict verdict;
  for (size_t i = 0; i < exact.tokens.size(); ++i) {
    verdict.divergence +=
        divergence({&exact_logits[i * size], size}, {&cached_logits[i * size], size});
  }
  verdict.divergence /= static_cast<double>(exact.tokens.size());

  if (exact.ending == Ending::finished && cached.ending != Ending::finished) {
    verdict.fault = "a test clip looped";
  } else if (exact.ending == Ending::finished &&
             text_length(cached, vocabulary) + 1 < kMinShare * text_length(exact, vocabulary)) {
    verdict.fault = "a test clip lost its ending";
  } else if (!(verdict.divergence <= kMaxDivergence)) {
    verdict.fault = "it changed the next token's probabilities too much";
  }
  return verdict;
}

}  // namespace harken
